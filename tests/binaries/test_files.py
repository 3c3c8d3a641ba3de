"""Reading each kind of file, with small compiled samples and no toolchain."""

import shutil
import struct
import subprocess
import tarfile
import zipfile
import zlib

import msgspec
import pytest
import zstandard

from tests.binaries.helpers import COMPILED, SAMPLE_KERNELS, changes_between, inventory_of, without_parameters
from workbench.binaries import fatbin, offload
from workbench.binaries.contents import FileContents, FoundKernel
from workbench.binaries.linking import DeviceLinker
from workbench.binaries.names import stable_name
from workbench.errors import UsageError
from workbench.results.kernels import Inventory, Kernel

needs_binutils = pytest.mark.skipif(not shutil.which("g++"), reason="needs g++ and ar")


def run(script, folder):
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True)


def digests(inventory):
    return {(kernel.name, kernel.arch): kernel.digest for kernel in inventory.kernels}


def bundle_of(entries):
    header = offload.MAGIC + struct.pack("<Q", len(entries))
    offset = len(header) + sum(24 + len(target) for target in entries)
    for target, content in entries.items():
        header += struct.pack("<QQQ", offset, len(content), len(target)) + target.encode()
        offset += len(content)
    return header + b"".join(entries.values())


@pytest.mark.parametrize(
    ("name", "archs", "producer"),
    [
        ("cuda.o", ("sm_80",), ("nvcc", "12.9")),
        ("sm_80.cubin", ("sm_80",), ("nvcc", "12.9")),
        ("more_stack.fatbin", ("sm_80",), ("nvcc", "12.9")),
        ("gfx90a.hsaco", ("gfx90a",), ("clang", "21.1.8")),
        ("hip_compressed.o", ("gfx90a", "gfx1100"), ("clang", "21.1.8")),
    ],
)
def test_every_kernel_is_read(name, archs, producer):
    inventory = inventory_of(COMPILED / name)

    figures = {(without_parameters(kernel.name), kernel.arch): kernel.figures for kernel in inventory.kernels}
    assert set(figures) == {(kernel, arch) for kernel in SAMPLE_KERNELS for arch in archs}
    assert (inventory.architectures, inventory.producers) == (archs, (producer,))
    stage = figures["stage", archs[0]]
    assert (stage.shared_bytes, stage.block_threads, stage.stack_bytes) == (1024, 128, 0)
    assert figures["scratch", archs[0]].stack_bytes >= 80
    assert msgspec.json.decode(msgspec.json.encode(inventory), type=Inventory) == inventory


def test_code_is_the_same_inside_an_object_and_alone():
    assert digests(inventory_of(COMPILED / "cuda.o")) == digests(inventory_of(COMPILED / "sm_80.cubin"))
    bundled = digests(inventory_of(COMPILED / "hip_compressed.o"))
    assert digests(inventory_of(COMPILED / "gfx90a.hsaco")).items() < bundled.items()


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("NEIGHBOUR", {"neighbour": "added"}),
        ("CALLEE", {"call": "changed", "call_pointer": "changed"}),
        ("INITIAL", {"look_up": "changed", "weigh": "changed"}),
    ],
)
def test_amd_code_that_only_moved_is_identical(edit, expected):
    changes = changes_between(COMPILED / "gfx90a.hsaco", COMPILED / f"{edit}.hipfb")
    assert {name: change for name, change in changes.items() if change != "identical"} == expected


def test_ptx_alone_is_unread(tmp_path):
    ptx = tmp_path / "any name"
    ptx.write_text("// Cuda compilation tools, release 12.6\n.version 8.5\n.target sm_90a\n.entry _Z1fv() {}")

    packed, bare = inventory_of(COMPILED / "only_ptx.fatbin"), inventory_of(ptx)

    assert {(kernel.arch, kernel.unread) for kernel in packed.kernels} == {
        ("compute_80", "there is only PTX")
    }
    assert (len(packed.kernels), packed.architectures, packed.ptx) == (10, (), ("compute_80",))
    assert packed.producers == (("nvcc", "12.9"),)
    assert (digests(bare), bare.producers) == ({("f()", "compute_90a"): None}, (("nvcc", "12.6"),))


def test_spirv_shows_a_changed_constant(tmp_path):
    module = (COMPILED / "sycl.spv").read_bytes()
    # The OpConstant that is the table's last value.
    start = next(
        position
        for position in range(20, len(module), 4)
        if struct.unpack_from("<I8xI", module, position) == (0x4002B, 8)
    )
    (tmp_path / "edited").write_bytes(module[: start + 12] + b"\x09" + module[start + 13 :])
    (tmp_path / "other_tool").write_bytes(module[:8] + b"\1\2\3\4" + module[12:])

    assert changes_between(COMPILED / "sycl.spv", tmp_path / "edited")["LookUp"] == "changed"
    assert set(changes_between(COMPILED / "sycl.spv", tmp_path / "other_tool").values()) == {"identical"}


def test_bundles_follow_each_other_with_padding_and_either_compression(tmp_path):
    code = (COMPILED / "gfx90a.hsaco").read_bytes()
    plain = bundle_of({"host-x86_64-unknown-linux": b"", "hipv4-amdgcn-amd-amdhsa--gfx90a": code})
    first_version = b"CCOB" + struct.pack("<HHI8x", 1, 0, len(plain)) + zlib.compress(plain)
    bitcode = bundle_of({"hip-amdgcn-amd-amdhsa--gfx942": b"BC\xc0\xde"})
    parts = (plain, first_version, (COMPILED / "NEIGHBOUR.hipfb").read_bytes(), bitcode)
    (tmp_path / "all").write_bytes(bytes(100).join(parts))

    kernels = {kernel.name: kernel for kernel in inventory_of(tmp_path / "all").kernels}

    assert kernels["scale(float*)"].places == ("all", "all#2", "all#3")
    assert (kernels["all"].arch, kernels["all"].digest) == ("gfx942", None)


@needs_binutils
def test_an_object_and_all_that_is_made_from_it_are_one_entry(tmp_path):
    shutil.copy(COMPILED / "cuda.o", tmp_path / "an_object_with_a_long_name.o")
    (tmp_path / "notes.txt").write_text("not code")
    (tmp_path / "empty").touch()
    run("ar rcs libfull.a *.o; mkdir lib; ar rcsT lib/libthin.a *.o; ln -s libfull.a link.a", tmp_path)

    inventory = inventory_of(tmp_path)

    assert digests(inventory) == digests(inventory_of(COMPILED / "cuda.o"))
    assert [len(kernel.places) for kernel in inventory.kernels] == [3] * len(SAMPLE_KERNELS)
    assert inventory.size_bytes == (tmp_path / "libfull.a").stat().st_size

    (tmp_path / "an_object_with_a_long_name.o").unlink()
    with pytest.raises(UsageError, match=r"member .* is missing"):
        inventory_of(tmp_path / "lib/libthin.a")


@needs_binutils
def test_what_ships(tmp_path):
    (tmp_path / "part.cpp").write_text("#include <string>\nstd::string part() { return std::string(40, 1); }")
    (tmp_path / "main.cpp").write_text("#include <string>\nstd::string part();\nint main() { part(); }")
    run("g++ -fPIC -c part.cpp; g++ -shared part.o -o libpart.so; g++ main.cpp -L. -lpart -o main", tmp_path)
    versions = subprocess.check_output(
        ["readelf", "-V", "main", "libpart.so"], cwd=tmp_path, text=True
    ).split()

    def newest(prefix):
        numbers = [word.removeprefix(prefix) for word in versions if word.startswith(prefix)]
        return max(numbers, key=lambda number: [int(part) for part in number.split(".")])

    inventory = inventory_of(tmp_path, strict=False)

    assert {"libc.so.6", "libstdc++.so.6"} <= set(inventory.needed)
    assert "libpart.so" not in inventory.needed
    assert (inventory.glibc, inventory.libstdcxx) == (newest("GLIBC_"), newest("GLIBCXX_"))
    assert inventory.size_bytes == sum((tmp_path / name).stat().st_size for name in ("main", "libpart.so"))
    assert (inventory.kernels, inventory.producers) == ((), ())


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED])
def test_a_wheel(tmp_path, method):
    wheel = tmp_path / "mine-1.0-py3-none-any.whl"
    with zipfile.ZipFile(wheel, "w", method) as archive:
        archive.write(COMPILED / "cuda.o", "mine/_core.so")
        archive.writestr("mine/__init__.py", "")

    inventory = inventory_of(wheel)

    assert digests(inventory) == digests(inventory_of(COMPILED / "cuda.o"))
    assert (inventory.kernels[0].places, inventory.size_bytes) == (("mine/_core.so",), wheel.stat().st_size)
    whole = wheel.read_bytes()
    middle = len(whole) * 3 // 4
    for content in (whole[:-30], whole[:middle] + b"wrong" + whole[middle + 5 :]):
        wheel.write_bytes(content)
        with pytest.raises(UsageError, match="cut off or damaged"):
            inventory_of(wheel)


def test_a_build_systems_trial_of_the_compiler_is_no_evidence(tmp_path):
    probe = tmp_path / "CMakeFiles/3.28.1/CompilerIdCUDA"
    probe.mkdir(parents=True)
    shutil.copy(COMPILED / "cuda.o", probe / "a.out")
    assert inventory_of(tmp_path, strict=False) == Inventory()


@needs_binutils
def test_an_archive_that_ends_between_two_members(tmp_path):
    shutil.copy(COMPILED / "cuda.o", tmp_path)
    run("echo 'int f() { return 1; }' >host.cpp; g++ -c host.cpp; ar rcs lib.a host.o cuda.o", tmp_path)
    whole = (tmp_path / "lib.a").read_bytes()
    (tmp_path / "lib.a").write_bytes(whole[: whole.index(b"cuda.o/")])

    with pytest.raises(UsageError, match="cut off"):
        inventory_of(tmp_path / "lib.a")


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_ZN35_GLOBAL__N__fb8dd7b8_4_a_cu_weights6hiddenEPf", "(anonymous namespace)::hidden(float*)"),
        ("__nv_static_25__fb8dd7b8_4_a_cu_weights1__Z5localPf", "local(float*)"),
        ("_ZL5localPf.intern.6f1e5a0c9d8b7a65", "local(float*)"),
        ("_ZN3cub21CUB_200802_SM_800_9004scanEv", "cub::scan()"),
        ("_ZN3cub16_V_300104_SM_7504scanEv", "cub::scan()"),
        ("_ZN6thrust23THRUST_200802_SM_800_NS4sortEv", "thrust::sort()"),
        ("_ZN7rocprim17ROCPRIM_300400_NS4scanEv", "rocprim::scan()"),
        ("_Z1fN4cuda3std3__44byteE", "f(cuda::std::byte)"),
        ("_ZN3lib2v24scanEv", "lib::v2::scan()"),
        ("_Zbroken", "_Zbroken"),
        ("plain_c", "plain_c"),
    ],
)
def test_stable_names(symbol, name):
    assert stable_name(symbol) == name


@pytest.mark.parametrize("suffix", ["", "gz", "xz", "zst"])
def test_a_tarball_is_read_and_so_is_a_wheel_inside_it(tmp_path, suffix):
    with zipfile.ZipFile(tmp_path / "inner.whl", "w") as wheel:
        wheel.write(COMPILED / "cuda.o", "core.so")
    tarball = tmp_path / f"all.tar.{suffix}".rstrip(".")
    with tarfile.open(tarball, f"w:{suffix.removesuffix('zst')}") as package:
        package.add(tmp_path / "inner.whl", "inner.whl")
        package.add(COMPILED / "sm_80.cubin", "k.cubin")
    if suffix == "zst":
        tarball.write_bytes(zstandard.compress(tarball.read_bytes()))

    assert {kernel.places for kernel in inventory_of(tarball).kernels} == {("core.so", "k.cubin")}
    tarball.write_bytes(tarball.read_bytes()[: tarball.stat().st_size // 2])
    with pytest.raises(UsageError, match="cut off"):
        inventory_of(tarball)


@pytest.mark.parametrize(
    ("name", "target", "is_unread"),
    [("k.ptx", 80, False), ("k.compute_80.ptx", 80, False), ("k.ptx", 70, True), ("other.ptx", 80, True)],
)
def test_kept_ptx_is_read_through_the_cubin_made_from_it(tmp_path, name, target, is_unread):
    shutil.copy(COMPILED / "sm_80.cubin", tmp_path / "k.sm_80.cubin")
    (tmp_path / name).write_text(f".version 8.8\n.target sm_{target}\n.entry _Z5scalePf() {{}}")
    assert any(kernel.unread for kernel in inventory_of(tmp_path).kernels) == is_unread


@pytest.mark.parametrize(
    ("units", "linked_objects", "unread"),
    [
        (({"a"}, {"b"}, {"a"}), 0, [False, True]),
        (({"a"}, {"b"}, {"a", "b"}), 0, [False, False]),
        ((set(), set(), set()), 1, [True, True]),
        ((set(), set(), set()), 2, [False, False]),
    ],
)
def test_a_linked_kernel_speaks_only_for_the_objects_that_went_into_it(units, linked_objects, unread):
    *objects, library = files = [FileContents("", hip_units=ids) for ids in units]
    for file, digest in zip(objects, "ab", strict=True):
        file.add_unlinked("k", "arch", "not linked", digest)
    library.kernels.append(FoundKernel(Kernel(name="k", arch="arch", digest="code")))
    library.sycl_objects["k"] = linked_objects

    linker = DeviceLinker(files)

    assert [bool(list(linker.kernels_of(file))) for file in objects] == unread


@pytest.mark.parametrize(("form", "is_unread"), [("tile ir", True), ("nvvm", False)])
def test_other_forms_in_a_linked_file_are_unread_unless_the_linker_used_them(monkeypatch, form, is_unread):
    monkeypatch.setattr(fatbin, "_other_forms", lambda folder: {form})
    found = FileContents("lib.so", producers={("nvcc", "13.1")})
    fatbin.read_fatbin(COMPILED / "cuda.o", found, linked=True)
    assert any(entry.kernel.unread for entry in found.kernels) == is_unread
