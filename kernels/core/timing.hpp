// The timing loop.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

#include "backend.hpp"

namespace workbench {

// For analysis, which libraries do partly on the host.
inline double wall_seconds(Device& device, const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    device.synchronize();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Seconds for one `work`, once its time has settled. Each sample repeats it for about `sample_seconds`, so
// that the events' own cost and resolution do not count.
inline std::vector<double> sample(Device& device, const std::function<void()>& work, std::int64_t samples,
                                  double sample_seconds, bool is_awake) {
    // An idle device raises its clocks in steps, so the warm-up ends only after a while without a gain.
    const double settled_seconds = is_awake ? 0.004 : 0.02;
    constexpr double least_gain = 0.02, longest_warm_up = 1, most_repeats = 1000;
    int repeats = 1;
    const auto once = [&] {
        return device.time([&] { for (int i = 0; i < repeats; ++i) work(); }) / repeats;
    };
    double best = HUGE_VAL, since_gain = 0, spent = 0;
    while (since_gain < settled_seconds && spent < longest_warm_up) {
        const double seconds = std::max(once(), 1e-8), round = seconds * repeats;
        spent += round;
        since_gain += round;
        if (seconds < best * (1 - least_gain)) best = seconds, since_gain = 0;
        repeats = static_cast<int>(std::clamp(std::ceil(sample_seconds / seconds), 1.0, most_repeats));
    }
    std::vector<double> seconds(samples);
    std::generate(seconds.begin(), seconds.end(), once);
    return seconds;
}

}  // namespace workbench
