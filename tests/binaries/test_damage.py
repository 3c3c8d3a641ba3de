"""A damaged file never crashes a reader, and never passes for the whole one."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.binaries.helpers import COMPILED, inventory_of
from workbench.binaries.elf import SHF_EXECINSTR, STT_FUNC, ElfFile
from workbench.errors import UsageError
from workbench.gate.kernels import compare_kernels, judge_kernels

SAMPLES = [
    *("cuda.o", "sm_80.cubin", "more_stack.fatbin"),
    *("gfx90a.hsaco", "hip_compressed.o", "CALLEE.hipfb", "sycl.spv"),
]


@pytest.fixture(scope="module")
def damaged(tmp_path_factory):
    return tmp_path_factory.mktemp("damage") / "damaged"


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=30)
@given(data=st.data())
def test_a_file_that_is_cut_off_is_unread_or_an_error(name, damaged, data):
    whole = (COMPILED / name).read_bytes()
    missing = data.draw(st.integers(1, len(whole) - 4))
    damaged.write_bytes(whole[:-missing])

    assert [kernel.name for kernel in inventory_of(damaged, strict=False).kernels if kernel.unread] == [
        "damaged"
    ]
    with pytest.raises(UsageError, match=r"damaged .*cut off"):
        inventory_of(damaged)


@pytest.mark.parametrize(
    ("name", "content"), [("k.o", b""), ("k.so", b"\x7fE"), ("k.cubin", b"404 Not Found")]
)
def test_a_file_whose_name_promises_code_is_not_skipped(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "libscript.so").write_text("INPUT(libreal.so.1)")
    assert [kernel.name for kernel in inventory_of(tmp_path, strict=False).kernels] == [name]


@pytest.mark.parametrize("name", SAMPLES)
@settings(max_examples=60)
@given(random=st.randoms(use_true_random=False))
def test_wrong_bytes_give_an_inventory(name, damaged, random):
    content = bytearray((COMPILED / name).read_bytes())
    for _ in range(random.randint(1, 20)):
        content[random.randrange(len(content))] = random.randrange(256)
    damaged.write_bytes(content)

    for kernel in inventory_of(damaged, strict=False).kernels:
        assert bool(kernel.digest) != bool(kernel.unread)


@pytest.mark.parametrize("name", ["sm_80.cubin", "gfx90a.hsaco"])
@settings(max_examples=150)
@given(data=st.data())
def test_any_flipped_bit_of_any_function_is_seen(name, damaged, data):
    content = bytearray((COMPILED / name).read_bytes())
    file = ElfFile(bytes(content))
    function = data.draw(st.sampled_from([symbol for symbol in file.symbols if symbol.type == STT_FUNC]))
    section = file.sections[function.section]
    assert section.flags & SHF_EXECINSTR
    position = (
        section.offset + function.value - section.address + data.draw(st.integers(0, function.size - 1))
    )
    content[position] ^= 1 << data.draw(st.integers(0, 7))
    damaged.write_bytes(content)

    changes = compare_kernels(inventory_of(COMPILED / name), inventory_of(damaged, strict=False))
    assert judge_kernels(changes, "identical", ())[0] == "fail"
