import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.gate.kernels import (
    compare_kernels,
    compare_shipping,
    judge_kernels,
    waive_kernels,
    waive_shipping,
)
from workbench.reports.document import Code, Table
from workbench.reports.kernels import describe_kernels
from workbench.results.kernels import Inventory, Kernel, KernelFigures

POLICIES = ("report", "no-worse", "identical")


def kernel(digest="a", name="void lib::k<int>(int*)", arch="sm_80", places=("lib.so",), **figures):
    usual = {"registers": 32, "stack_bytes": 0, "shared_bytes": 0, "code_bytes": 128, "occupancy": 48}
    return Kernel(
        name=name, arch=arch, figures=KernelFigures(**usual | figures), digest=digest, places=places
    )


def compare(old, new):
    return compare_kernels(Inventory(kernels=tuple(old)), Inventory(kernels=tuple(new)))


def verdicts(changes, required=()):
    return " ".join(judge_kernels(changes, policy, required)[0] for policy in POLICIES)


OTHER = kernel(name="other")
UNREAD = Kernel(name=kernel().name, arch="sm_80", unread="why")


@pytest.mark.parametrize(
    ("old", "new", "change", "expected"),
    [
        ([kernel()], [kernel()], "identical", "pass pass pass"),
        ([kernel()], [kernel("b", registers=40)], "changed", "pass pass fail"),
        ([kernel()], [kernel("b", occupancy=40)], "worse", "pass fail fail"),
        ([kernel()], [kernel("b", stack_bytes=8, occupancy=64)], "worse", "pass fail fail"),
        ([kernel(stack_bytes=8)], [kernel("b", occupancy=40)], "worse", "pass fail fail"),
        ([kernel(occupancy=None)], [kernel("b", registers=33, occupancy=None)], "worse", "pass fail fail"),
        ([kernel(stack_bytes=8)], [kernel("b")], "better", "pass pass fail"),
        ([kernel()], [kernel("b", partial=True)], "changed", "pass inconclusive fail"),
        ([kernel(partial=True)], [kernel(partial=True)], "identical", "pass pass pass"),
        ([], [kernel()], "added", "pass pass fail"),
        ([kernel()], [], "removed", "pass fail fail"),
        ([kernel()], [UNREAD], "unread", "pass inconclusive inconclusive"),
        ([UNREAD], [UNREAD], "unread", "pass inconclusive inconclusive"),
        ([kernel(), UNREAD], [kernel()], "unread", "pass inconclusive inconclusive"),
    ],
)
def test_each_change_under_each_policy(old, new, change, expected):
    changes = compare([OTHER, *old], [OTHER, *new])
    assert [entry.change for entry in changes] == ["identical", change]
    assert verdicts(changes) == expected


def test_nothing_to_compare_is_no_pass():
    assert verdicts(()) == "pass inconclusive inconclusive"
    assert verdicts(compare([], [kernel()])) == "pass inconclusive fail"
    assert (
        verdicts(waive_kernels(compare([UNREAD], [UNREAD]), ["*"], "why")) == "pass inconclusive inconclusive"
    )


def side(digest_at):
    places = {}
    for place, digest in digest_at.items():
        places.setdefault(digest, []).append(place)
    return [kernel(digest, places=tuple(where)) for digest, where in places.items()]


FILES = st.dictionaries(st.sampled_from("wxyz"), st.sampled_from("abc"), min_size=1)


@given(FILES, FILES)
def test_bodies_that_share_a_name_hide_no_change(old, new):
    (entry,) = compare(side(old), side(new))
    a_file_changed = any(old[place] != new[place] for place in old.keys() & new.keys())
    if a_file_changed or set(old.values()) != set(new.values()):
        assert entry.change == "changed"
    if old == new:
        assert entry.change == "identical"


def test_renamed_files_are_matched_by_their_code():
    old = side({"a": "1", "b": "1", "c": "2"})
    assert compare(old, side({"x": "2", "y": "1", "z": "1"}))[0].change == "identical"
    assert compare(old, side({"x": "2", "y": "2", "z": "1"}))[0].change == "changed"


def test_a_small_body_that_got_worse_is_not_hidden_by_a_large_one():
    large = kernel("large", places=("a.o",), stack_bytes=400)
    (entry,) = compare([large, kernel(places=("b.o",))], [large, kernel("b", places=("b.o",), stack_bytes=8)])
    assert (entry.change, entry.baseline.stack_bytes, entry.candidate.stack_bytes) == ("worse", 0, 8)


@pytest.mark.parametrize(
    ("named", "arch", "other"),
    [("sm_70", "sm_70", "sm_80"), ("90", "sm_90a", "sm_80"), ("gfx90a", "gfx90a:xnack-", "gfx942")],
)
def test_losing_a_named_architecture_always_blocks(named, arch, other):
    changes = compare([kernel(arch=arch), kernel(arch=other)], [kernel(arch=other)])
    assert verdicts(changes, [named]) == "fail fail fail"
    assert verdicts(changes, [other]) == "pass fail fail"
    assert verdicts(waive_kernels(changes, [arch], "dropped"), [named]) == "pass pass pass"


def test_one_library_can_lose_an_architecture_but_a_deleted_kernel_loses_none():
    old = [OTHER, kernel(), kernel(arch="sm_90")]
    assert verdicts(compare(old, [OTHER, kernel(arch="sm_90")]), ["sm_80"]) == "fail fail fail"
    assert verdicts(compare(old, [OTHER]), ["sm_80"]) == "pass fail fail"


@pytest.mark.parametrize(
    ("glob", "expected"),
    [("lib::k", "pass"), ("*k<int>*", "pass"), (kernel().name, "pass"), ("k", "fail"), ("sm_90", "fail")],
)
def test_waivers(glob, expected):
    changes = waive_kernels(compare([kernel()], [kernel("b", stack_bytes=8)]), [glob], "measured")
    assert judge_kernels(changes, "no-worse", ())[0] == expected


def test_shipping_lists_what_differs_and_lost_ptx_blocks():
    old = Inventory(
        ptx=("compute_80",), needed=("libc.so.6", "libcudart.so.12"), glibc="2.17", size_bytes=100
    )
    new = Inventory(needed=("libc.so.6", "libcudart.so.13"), glibc="2.28", size_bytes=150)
    shipping = compare_shipping(old, new)
    same = compare([kernel()], [kernel()])

    assert [(change.what, change.baseline, change.candidate) for change in shipping] == [
        ("PTX", "compute_80", None),
        ("libraries needed", "libcudart.so.12", "libcudart.so.13"),
        ("glibc floor", "2.17", "2.28"),
        ("size", "100 bytes", "150 bytes (+50.0%)"),
    ]
    assert compare_shipping(old, old) == ()
    assert [judge_kernels(same, policy, (), shipping)[0] for policy in POLICIES] == ["pass", "fail", "fail"]
    assert judge_kernels(same, "identical", (), waive_shipping(shipping, ["compute_*"], "why"))[0] == "pass"


def test_the_summary_leads_with_a_count_and_then_the_worst():
    old = [kernel(name=f"k{number}") for number in range(30)]
    new = [kernel("b", name=f"k{number}", occupancy=47 - number) for number in range(28)]
    new += [kernel("b", name="k28", registers=40), old[29]]

    blocks = list(describe_kernels(compare(old, new)))

    worse, grown = (block for block in blocks if isinstance(block, Table))
    assert blocks[0].text == "1 of 30 kernels identical; 28 worse, 1 changed."
    assert (len(worse.rows), worse.rows[0][0], worse.rows[0][-1]) == (10, "k27", "48 → 20")
    assert grown.rows[0][:3] == ("k28", "sm_80", "32 → 40")


def test_changed_spirv_may_be_worse():
    old, new = (Kernel(name="K", arch="spir64", digest=digest) for digest in "ab")
    assert verdicts(compare([old], [new])) == "pass inconclusive fail"
    assert verdicts(compare([old], [old])) == "pass pass pass"


def old_reduce(argument, digest="a", **figures):
    return kernel(digest, f"void cub::Reduce<{argument}, thrust::plus<int>>()", **figures)


def new_reduce(argument, digest="a", **figures):
    return kernel(digest, f"void cub::detail::Reduce<{argument}, cuda::std::plus<int>>()", **figures)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ([old_reduce("int")], [new_reduce("int")], ["identical"]),
        ([old_reduce("int")], [new_reduce("int", "b")], ["changed"]),
        ([old_reduce("int")], [new_reduce("int", "b", stack_bytes=8)], ["worse"]),
        # Neither a heavier instance nor its code speaks for another.
        (
            [old_reduce("int"), old_reduce("long", "b", stack_bytes=8)],
            [new_reduce("int", "b", stack_bytes=8), new_reduce("long")],
            ["worse", "better"],
        ),
        # It may be either, and is worse than one of them.
        (
            [old_reduce("int"), old_reduce("long", "b", stack_bytes=16)],
            [new_reduce("short", "c", stack_bytes=8)],
            ["worse"],
        ),
        (
            [old_reduce("int")],
            [new_reduce("int"), new_reduce("long", "b", stack_bytes=8)],
            ["identical", "worse"],
        ),
        ([old_reduce("int"), old_reduce("long")], [new_reduce("int")], ["removed", "identical"]),
        ([old_reduce("int"), old_reduce("int", arch="sm_70")], [new_reduce("int")], ["removed", "identical"]),
        ([old_reduce("int")], [kernel("b", "void cub::Scan<int>()")], ["removed", "added"]),
        ([kernel(name="a::k()")], [kernel(name="b::k()")], ["identical"]),
        ([kernel(name="a::k()"), kernel(name="a::l()")], [kernel(name="b::k()")], ["removed", "identical"]),
        ([kernel(name="a::k()")], [kernel("b", "b::k()")], ["removed", "added"]),
        ([kernel(name="cuda::a::k()")], [kernel("b", "cuda::b::k()")], ["removed", "added"]),
    ],
)
def test_renamed_kernels(old, new, expected):
    assert [change.change for change in compare(old, new)] == expected


def test_the_summary_names_what_was_removed_and_renamed():
    gone = [kernel("gone", f"gone{number}") for number in range(4)]
    dropped = [kernel("old", f"k{number}", "sm_70") for number in range(11)]

    changes = compare([old_reduce("int"), *gone, *dropped], [new_reduce("int")])

    removed, renamed = (block.text for block in describe_kernels(changes) if isinstance(block, Code))
    assert removed.splitlines() == ["sm_70  11 kernels", *(f"sm_80  gone{number}" for number in range(4))]
    assert "was cub::Reduce<int, thrust::plus<int>>()" in renamed
