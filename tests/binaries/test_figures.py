"""The figures equal those that the vendors' own tools print."""

import itertools
import re

import pytest

from tests.binaries.helpers import compile_in, inventory_of
from workbench.binaries.names import stable_name
from workbench.binaries.occupancy import SM_LIMITS, resident_warps
from workbench.paths import KERNELS

pytestmark = pytest.mark.toolchain
slow = pytest.mark.exhaustive

SUITE = "suite/own/plans.cpp"
EVERY_GENERATION = "sm_52 sm_70 sm_80 sm_90a sm_100f sm_120"


def figures_by_kernel(path):
    return {(kernel.name, kernel.arch): kernel.figures for kernel in inventory_of(path).kernels}


def source_in(folder, source):
    if source == SUITE:
        for path in KERNELS.rglob("*pp"):
            copy = folder / "suite" / path.relative_to(KERNELS)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes())
    return source


def ptxas_figures(log):
    printed = {}
    for report in log.split("Compiling entry function ")[1:]:
        symbol, arch = re.match(r"'(.+?)' for '(.+?)'", report).groups()
        used = re.search(r"Used (\d+) registers.*", report)
        stack = re.search(r"(\d+) bytes cumulative stack", used[0]) or re.search(r"(\d+) bytes stack", report)
        shared = re.search(r"(\d+) bytes smem", used[0])
        printed[stable_name(symbol), arch] = (int(used[1]), int(stack[1]), int(shared[1]) if shared else 0)
    return printed


@pytest.mark.parametrize(
    ("toolchain", "source", "archs"),
    [
        ("cuda-12.9", "pressure.cu", "sm_80 sm_90a sm_100f"),
        pytest.param("cuda-12.9", "sample.cu", EVERY_GENERATION, marks=slow),
        pytest.param("cuda-12.4", "pressure.cu", "sm_60 sm_89 sm_90", marks=slow),
        pytest.param("cuda-13.0", "pressure.cu", "sm_75 sm_90 sm_103a sm_110 sm_121", marks=slow),
        pytest.param("cuda-12.9", SUITE, "sm_80 sm_90", marks=slow),
        pytest.param("cuda-13.0", SUITE, "sm_120", marks=slow),
    ],
)
def test_figures_equal_those_of_ptxas(tmp_path, toolchain, source, archs):
    targets = " ".join(f"-gencode arch=compute_{arch[3:]},code={arch}" for arch in archs.split())
    command = f"nvcc -x cu -std=c++17 -O2 {targets} -Xptxas -v -c {source_in(tmp_path, source)} -o out.o"
    log = compile_in(tmp_path, toolchain, command)

    read = {
        key: (figures.registers, figures.stack_bytes, figures.shared_bytes)
        for key, figures in figures_by_kernel(tmp_path / "out.o").items()
    }
    assert read == ptxas_figures(log)
    assert inventory_of(tmp_path / "out.o").producers == (("nvcc", toolchain.removeprefix("cuda-")),)
    if source == "pressure.cu":
        assert re.search(r"[1-9]\d* bytes spill stores", log)


def test_the_frame_of_a_recursive_callee_counts(tmp_path):
    (tmp_path / "deep.cu").write_text(
        "__device__ int deep(int n) { return n < 2 ? n : deep(n - 1) * deep(n - 2); }\n"
        "__global__ void start(int* v) { v[0] = deep(v[1]); }\n"
    )
    log = compile_in(tmp_path, "cuda-12.9", "nvcc -arch=sm_80 -Xptxas -v -cubin deep.cu")

    (kernel,) = inventory_of(tmp_path / "deep.cubin").kernels
    assert kernel.figures.stack_bytes == sum(map(int, re.findall(r"(\d+) bytes stack frame", log))) > 0


def test_a_file_without_kernels_still_names_its_compiler(tmp_path):
    (tmp_path / "host.cu").write_text("int answer() { return 42; }\n")
    compile_in(tmp_path, "cuda-12.9", "nvcc -c host.cu -o host.o")

    inventory = inventory_of(tmp_path / "host.o")
    assert (inventory.kernels, inventory.producers) == ((), (("nvcc", "12.9"),))


@pytest.mark.parametrize("toolchain", ["cuda-12.9", pytest.param("cuda-13.0", marks=slow)])
def test_occupancy_equals_that_of_the_toolkits_calculator(tmp_path, toolchain):
    # sm_110 came with CUDA 13.
    known = [sm for sm in SM_LIMITS if sm != 110 or toolchain != "cuda-12.9"]
    shared_sizes = (0, 1, 2000, 4096, 7000, 20_000, 49_152)
    cases = list(itertools.product(known, range(8, 256, 7), shared_sizes, (0, 32, 100, 256, 640, 1024)))
    lines = [(sm, SM_LIMITS[sm].warps, SM_LIMITS[sm].shared_kib, *rest) for sm, *rest in cases]
    (tmp_path / "cases").write_text("".join(" ".join(map(str, line)) + "\n" for line in lines))
    compile_in(tmp_path, toolchain, "nvcc occupancy.cpp -o calculator; ./calculator <cases >warps")

    expected = map(int, (tmp_path / "warps").read_text().split())
    wrong = [
        (case, warps) for case, warps in zip(cases, expected, strict=True) if resident_warps(*case) != warps
    ]
    assert wrong[:10] == []


def readelf_figures(notes, arch):
    printed = {}
    for entry in re.split(r"\n  - (?=\.)", notes)[1:]:
        fields = dict(re.findall(r"^ {0,4}\.(\w+): +(\S+)$", entry, re.MULTILINE))
        keys = ("vgpr_count", "sgpr_count", "private_segment_fixed_size", "group_segment_fixed_size")
        spills = int(fields["vgpr_spill_count"]) + int(fields["sgpr_spill_count"])
        printed[stable_name(fields["name"]), arch] = (*(int(fields[key]) for key in keys), spills)
    return printed


@slow
@pytest.mark.docker
@pytest.mark.parametrize(
    ("toolchain", "source", "arch"),
    [
        ("rocm-5.2", "pressure.cu", "gfx906"),
        ("rocm-5.2", SUITE, "gfx1030"),
        ("rocm-6.4", SUITE, "gfx90a"),
    ],
)
def test_figures_equal_those_of_llvm_readelf(tmp_path, toolchain, source, arch):
    script = f"""
        flags="-x hip -std=c++17 -O2 --offload-arch={arch} -save-temps"
        hipcc $flags -c {source_in(tmp_path, source)} -o out.o
        $(ls /usr/lib/llvm-*/bin/llvm-readelf | head -n 1) --notes *{arch}.out >notes
    """
    compile_in(tmp_path, toolchain, script)

    read = {}
    for key, figures in figures_by_kernel(tmp_path / "out.o").items():
        memory = (figures.stack_bytes, figures.shared_bytes)
        read[key] = (figures.registers, figures.scalar_registers, *memory, figures.spilled_registers)
    assert read == readelf_figures((tmp_path / "notes").read_text(), arch)


@slow
@pytest.mark.docker
@pytest.mark.parametrize(
    "arch", ["gfx906", "gfx908", "gfx90a", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1102", "gfx1200"]
)
def test_occupancy_equals_that_of_clang(tmp_path, arch):
    command = f"hipcc -x hip -O3 --offload-arch={arch} -Rpass-analysis=kernel-resource-usage -c pressure.cu"
    log = compile_in(tmp_path, "rocm-6.4", command)

    remarks = re.findall(r"Function Name: (\S+).*?Occupancy \[waves/SIMD\]: (\d+)", log, re.DOTALL)
    read = {
        name: figures.occupancy for (name, _), figures in figures_by_kernel(tmp_path / "pressure.o").items()
    }
    assert read == {stable_name(symbol): int(waves) for symbol, waves in remarks}
