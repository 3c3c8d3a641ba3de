import pytest

from workbench.branches.version_macros import MACROS, providers_of

CCCL = ["thrust/version.h", "cub/version.cuh", "cuda/std/version"]


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("vendor", "release", "compiler", "headers"),
    [
        (
            "cuda",
            "12.9",
            "nvcc",
            ["cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "cusparse.h", "cusparse_v2.h", *CCCL],
        ),
        ("oneapi", "2025.3", "icpx -fsycl", ["mkl.h", "mkl_version.h", "sycl/sycl.hpp"]),
    ],
)
def test_real_headers_define_what_the_table_says(checkout, cli, vendor, release, compiler, headers):
    project = checkout.project("cuda=none", f"{vendor}=={release}")
    for index, header in enumerate(headers):
        names = [name for name, macro in MACROS.items() if macro.provider in providers_of(header)]
        assert names
        text = f"#include <{header}>\n"
        for name in names:
            spans = [span for span, mask in project.values(name).items() if mask & project.universe.promised]
            allowed = " || ".join(f"({low} <= {name} && {name} <= {high})" for low, high in spans)
            text += f"#if !defined({name}) || !({allowed})\n#error {name}\n#endif\n"
        checkout.write(f"{index}.cpp", text)
    build = f"for each in *.cpp; do {compiler} -E $each > /dev/null || exit; done"
    row = f'[[matrix]]\n{vendor} = ["{release}"]\nsuite = ["headers"]\ndevice = "none"\n'
    checkout.write("workbench.toml", f'{row}[suite.headers]\nbuild = "{build}"\n')
    done = cli("run", "--runtime", "local")
    assert done.returncode == 0, done.stdout + done.stderr
