"""With real compilers: every kind of edit shows, and nothing else does."""

import pytest

from tests.binaries.helpers import SAMPLE_KERNELS, changes_between, compile_in, inventory_of

pytestmark = pytest.mark.toolchain

# The edit, and the kernel that must show it.
EDITS = {
    "FACTOR=5": "scale",
    "CONSTANT=5": "weigh",
    "INITIAL=9": "look_up",
    "POINTEE=2": "look_up",
    "CALLEE=6": "call",
    "POINTED_CALLEE=9": "call_pointer",
    "BOUND=256": "stage",
    "LITERAL=0.1234568": "precise",
}
SLOW = [pytest.mark.exhaustive]
ROCM = [pytest.mark.exhaustive, pytest.mark.docker]
# Each turns `sample.cu` and the flags in `$@` into the file `$out`.
NVCC = "nvcc -cubin sample.cu $@ -o $out"
NVCC_LINKED = "nvcc -rdc=true -cubin sample.cu $@ -o part.cubin; nvlink part.cubin $1 -o $out"
HIPCC = "hipcc -x hip -O3 -c sample.cu $@ -o $out"
BUILDS = [
    pytest.param(("cuda-12.9", NVCC, "-arch=sm_80"), id="cuda"),
    pytest.param(("cuda-12.9", NVCC_LINKED, "-arch=sm_90"), id="cuda-linked"),
    pytest.param(("cuda-12.9", NVCC, "-arch=sm_80 -rdc=true"), id="cuda-unlinked", marks=SLOW),
    pytest.param(("cuda-12.4", NVCC, "-arch=sm_52"), id="cuda-12.4", marks=SLOW),
    pytest.param(("cuda-13.0", NVCC, "-arch=sm_120"), id="cuda-13.0", marks=SLOW),
    pytest.param(("cuda-13.0", NVCC_LINKED, "-arch=sm_100"), id="cuda-13.0-linked", marks=SLOW),
    pytest.param(("rocm-5.2", HIPCC, "--offload-arch=gfx1030"), id="rocm-5.2", marks=ROCM),
    pytest.param(("rocm-6.4", HIPCC, "--offload-arch=gfx90a"), id="rocm-gfx90a", marks=ROCM),
    pytest.param(("rocm-6.4", HIPCC, "--offload-arch=gfx1200"), id="rocm-gfx1200", marks=ROCM),
]


@pytest.fixture(scope="module", params=BUILDS)
def variants(request, tmp_path_factory):
    toolchain, command, flags = request.param
    folder = tmp_path_factory.mktemp("variants")
    lines = [f"build() {{ {command}; }}", f"out=base.bin build {flags}"]
    lines += [f"out={edit}.bin build {flags} -D{edit}" for edit in EDITS]
    lines.append(
        "mkdir -p some/other/folder; cd some/other/folder; (echo; cat ../../../sample.cu) >sample.cu"
    )
    lines.append(f"out=../../../moved.bin build {flags} -DVERSIONED=CUB_300001_SM_750_800 -DNEIGHBOUR")
    compile_in(folder, toolchain, "\n".join(lines))
    return folder


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_shows_in_its_kernel(variants, edit):
    changes = changes_between(variants / "base.bin", variants / f"{edit}.bin")
    assert changes[EDITS[edit]] in ("changed", "worse", "better")


@pytest.mark.parametrize("edit", ["FACTOR=5", "CALLEE=6", "BOUND=256"])
def test_an_edit_to_code_leaves_unrelated_kernels_identical(variants, edit):
    changes = changes_between(variants / "base.bin", variants / f"{edit}.bin")
    assert {changes[name] for name in ("weigh", "look_up", "precise", "scratch")} == {"identical"}


def test_a_folder_a_version_namespace_and_a_new_neighbour_change_nothing(variants):
    changes = changes_between(variants / "base.bin", variants / "moved.bin")
    assert changes == {**dict.fromkeys(SAMPLE_KERNELS, "identical"), "neighbour": "added"}


@pytest.fixture(scope="module")
def separate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("separate")
    (folder / "caller.cu").write_text(
        "__device__ int far(int);\n"
        "static __global__ void ask(int* v) { v[0] = far(v[1]); }\n"
        "void launch() { ask<<<1, 1>>>(0); }\n"
    )
    (folder / "callee.cu").write_text("__device__ int far(int x) { return x * FACTOR; }\n")
    (folder / "checked.cu").write_text(
        "#include <cassert>\n#include <cstdio>\n"
        "namespace { __global__ void check(int* v) { assert(v[0]); printf(MESSAGE, v[1]); } }\n"
        "void launch() { check<<<1, 1>>>(0); }\n"
    )
    script = """
        mkdir old new linked a_longer_folder
        flags="-arch=sm_80 -rdc=true -Xcompiler=-fPIC"
        nvcc $flags -c caller.cu -o old/caller.o
        nvcc $flags -c callee.cu -DFACTOR=3 -o old/callee.o
        nvcc $flags -c callee.cu -DFACTOR=5 -o new/callee.o
        cp old/caller.o new; cp old/*.o linked
        nvcc $flags -shared -cudart=shared old/*.o -o linked/libask.so
        nvcc -dc -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=lto_90 callee.cu \\
            -DFACTOR=3 -o lto.o
        cp checked.cu a_longer_folder
        nvcc -arch=sm_80 -cubin $PWD/checked.cu '-DMESSAGE="a %d"' -o checked.cubin
        nvcc -arch=sm_80 -cubin $PWD/a_longer_folder/checked.cu '-DMESSAGE="a %d"' -o moved.cubin
        nvcc -arch=sm_80 -cubin $PWD/checked.cu '-DMESSAGE="b %d"' -o reworded.cubin
    """
    compile_in(folder, "cuda-12.9", script)
    return folder


def test_a_callee_in_another_unlinked_object_counts(separate):
    assert changes_between(separate / "old", separate / "new") == {"ask": "changed"}
    assert changes_between(separate / "old", separate / "old") == {"ask": "identical"}
    assert [kernel.figures.partial for kernel in inventory_of(separate / "old").kernels] == [True]


def test_a_kernel_whose_callee_is_missing_is_unread(separate):
    (kernel,) = inventory_of(separate / "old" / "caller.o").kernels
    assert (kernel.digest, "far(int)" in kernel.unread) == (None, True)


def test_relocatable_objects_and_their_library_are_one_entry(separate):
    library = separate / "linked" / "libask.so"
    inventory = inventory_of(separate / "linked")
    assert changes_between(separate / "linked", separate / "linked") == {"ask": "identical"}
    assert inventory.size_bytes == library.stat().st_size
    assert "libcudart.so.12" in inventory.needed
    assert [(kernel.linked, kernel.figures.partial) for kernel in inventory_of(library).kernels] == [
        (True, False)
    ]


def test_code_that_waits_for_link_time_optimisation_is_unread(separate):
    (entry,) = inventory_of(separate / "lto.o").kernels
    assert "-dlto" in entry.unread


def test_a_message_counts_and_the_folder_in_an_assertion_does_not(separate):
    name = "(anonymous namespace)::check"
    assert changes_between(separate / "checked.cubin", separate / "moved.cubin") == {name: "identical"}
    assert changes_between(separate / "checked.cubin", separate / "reworded.cubin") == {name: "changed"}


@pytest.mark.exhaustive
def test_a_program_ships_only_what_the_device_linker_made(tmp_path):
    (tmp_path / "nested.cu").write_text(
        "__global__ void child() {}\n"
        "__global__ void parent() { child<<<1, 1>>>(); }\n"
        "int main() { parent<<<1, 1>>>(); }\n"
    )
    (tmp_path / "plain.cu").write_text("__global__ void plain() {}\n")
    script = """
        nvcc -arch=sm_90 -Xcompiler=-fPIC -dc nested.cu; nvcc -arch=sm_90 -Xcompiler=-fPIC -c plain.cu
        nvcc -arch=sm_90 nested.o -o program
        $CXX -shared nested.o plain.o -o unlinked.so
        nvcc -arch=compute_90 -rdc=true nested.cu -o only_ptx
    """
    compile_in(tmp_path, "cuda-12.9", script)

    program = inventory_of(tmp_path / "program")
    assert (program.architectures, program.ptx) == (("sm_90",), ("compute_90",))
    assert all(kernel.digest for kernel in program.kernels)
    names = [kernel.name for kernel in inventory_of(tmp_path / "unlinked.so").kernels]
    assert names == ["child()", "parent()", "plain()"]
    assert "parent()" in [
        kernel.name for kernel in inventory_of(tmp_path / "only_ptx").kernels if kernel.unread
    ]


def test_ptx_is_read_only_through_machine_code_for_its_own_architecture(tmp_path):
    script = """
        echo '__global__ void k(float* x) { *x = 1; }' >k.cu
        nvcc -fatbin -arch=compute_70 -code=compute_70,sm_80 k.cu -o lower
        nvcc -rdc=true -shared -Xcompiler=-fPIC -arch=compute_90a -code=sm_90a,compute_90a k.cu -o same
    """
    compile_in(tmp_path, "cuda-12.9", script)

    assert [kernel.arch for kernel in inventory_of(tmp_path / "lower").kernels if kernel.unread] == [
        "compute_70"
    ]
    assert {kernel.arch for kernel in inventory_of(tmp_path / "same").kernels} == {"sm_90a"}


@pytest.mark.parametrize("flags", ["-lineinfo", "-rdc=true -G"])
def test_images_that_cuobjdump_gives_one_name_are_all_read(tmp_path, flags):
    script = f"""
        mkdir other
        echo '__global__ void first(float* x) {{ *x = 1; }}' >k.cu
        echo '__global__ void second(float* x) {{ *x = 2; }}' >other/k.cu
        nvcc {flags} -arch=sm_80 -shared -Xcompiler=-fPIC k.cu other/k.cu -o k.so
    """
    compile_in(tmp_path, "cuda-12.9", script)

    assert changes_between(tmp_path / "k.so", tmp_path / "k.so") == {
        "first": "identical",
        "second": "identical",
    }


def test_sycl_kernels_have_the_identity_of_their_spirv(tmp_path):
    script = """
        mkdir old moved
        icpx -fsycl -fPIC -c sample.cpp -o old/sample.o
        icpx -fsycl -shared old/sample.o -o old/libsample.so
        cp sample.cpp moved
        icpx -fsycl -fPIC -shared --offload-compress $PWD/moved/sample.cpp -o moved.so
        icpx -fsycl -shared old/sample.o -Xs -cl-opt-disable -s -o options.so
        cp -r old stray
        icpx -fsycl -fPIC -DINITIAL=9 -c sample.cpp -o stray/never_linked.o
    """
    compile_in(tmp_path, "oneapi-2025.3", script)

    assert changes_between(tmp_path / "old", tmp_path / "moved.so") == {
        "Scale": "identical",
        "LookUp": "identical",
    }
    assert set(changes_between(tmp_path / "old", tmp_path / "options.so").values()) == {"changed"}
    assert set(changes_between(tmp_path / "old", tmp_path / "stray").values()) == {"unread"}
    assert inventory_of(tmp_path / "old").producers == (("icpx", "2025.3"),)
    assert [bool(kernel.unread) for kernel in inventory_of(tmp_path / "old/sample.o").kernels] == [True, True]


@pytest.mark.exhaustive
@pytest.mark.docker
def test_relocatable_hip_is_unread_until_it_is_linked(tmp_path):
    script = """
        mkdir built
        hipcc -x hip -O3 -fgpu-rdc -fPIC --offload-arch=gfx90a -c sample.cu -o built/sample.o
        hipcc -fgpu-rdc --hip-link -shared --offload-arch=gfx90a built/sample.o -o built/libsample.so
    """
    compile_in(tmp_path, "rocm-6.4", script)

    assert all(kernel.unread for kernel in inventory_of(tmp_path / "built/sample.o").kernels)
    changes = changes_between(tmp_path / "built", tmp_path / "built")
    assert changes == dict.fromkeys(SAMPLE_KERNELS, "identical")
