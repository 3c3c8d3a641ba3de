// SYCL.
#include <sycl/sycl.hpp>

#ifndef INITIAL
#define INITIAL 8
#endif

class Scale;
class LookUp;
static const int table[4] = {5, 6, 7, INITIAL};

void launch(sycl::queue& queue, int* v) {
    queue.single_task<Scale>([=] { v[0] *= 3; });
    queue.single_task<LookUp>([=] { v[0] = table[v[1]]; });
}
