"""Which cells a gate, a bisection and a comparison set side by side."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.user_suites.project import GREEN, case, junit
from workbench.errors import UsageError
from workbench.gate.steps import steps_between
from workbench.matrix.axes import differing
from workbench.matrix.cells import expand
from workbench.matrix.sides import pair_sides, plan_pairs

TYPES = {"vary": {"T": ["a", "b"]}}
OLD, NEW, BOTH = {"cuda": ["12.8"]}, {"cuda": ["12.9"]}, {"cuda": ["12.8", "12.9"]}


def short(pairs):
    return [f"{old.label} {new.label}".replace("cuda-", "") for old, new in pairs]


@pytest.mark.parametrize(
    ("rows", "names", "expected"),
    [
        ([BOTH | TYPES], "cuda-12.8 cuda-12.9", ["12.8-T=a 12.9-T=a", "12.8-T=b 12.9-T=b"]),
        ([OLD | TYPES], "cuda-12.8 cuda-13.5", ["12.8-T=a 13.5-T=a", "12.8-T=b 13.5-T=b"]),
        ([BOTH | TYPES], "cuda-12.8-T=b cuda-12.9", ["12.8-T=b 12.9-T=b"]),
        (
            [OLD | {"vary": {"T": ["a"]}}, NEW | {"vary": {"T": ["b"]}}],
            "cuda-12.8 cuda-12.9",
            ["12.8-T=a 12.9-T=a", "12.8-T=b 12.9-T=b"],
        ),
        (
            [BOTH | {"cusparse": ["12.5.7", "12.5.8"]}],
            "cuda-12.8 cuda-12.9",
            [f"12.8-cusparse12.5.{patch} 12.9-cusparse12.5.{patch}" for patch in (7, 8)],
        ),
        (
            [NEW | TYPES | {"gcc": ["13"]}, NEW | {"gcc": ["13"]}, NEW],
            "cuda-12.9-gcc13 cuda-12.9-gcc14",
            [f"12.9-gcc13{end} 12.9-gcc14{end}" for end in ("", "-T=a", "-T=b")],
        ),
        (
            [BOTH | {"gcc": ["13"]}],
            "gcc13 clang19",
            ["12.8-gcc13 12.8-clang19", "12.9-gcc13 12.9-clang19"],
        ),
        ([BOTH | TYPES], "T=a T=b", ["12.8-T=a 12.8-T=b", "12.9-T=a 12.9-T=b"]),
        (
            [NEW | TYPES],
            "cuda-12.9-nvcc cuda-12.9-clang",
            [f"12.9-nvcc-T={value} 12.9-clang-T={value}" for value in "ab"],
        ),
        ([NEW], "cuda-12.9 cuda-12.9-debian-13", ["12.9 12.9-debian-13"]),
        ([NEW], "cuda-12.9-cmake=3.24 cuda-12.9-cmake=4.1", ["12.9-cmake=3.24 12.9-cmake=4.1"]),
        ([NEW], "cuda-12.9-sm_90 cuda-12.9", ["12.9-sm_90 12.9"]),
        # What only the candidate can have is held against the baseline's nearest cell.
        (
            [{"cuda": ["12.9", "13.5"], "gcc": ["13", "14", "16"], "exclude": ["cuda-12.9-gcc16"]}],
            "cuda-12.9 cuda-13.5",
            ["12.9-gcc13 13.5-gcc13", "12.9-gcc14 13.5-gcc14", "12.9-gcc14 13.5-gcc16"],
        ),
        (
            [{"cuda": ["12.9", "13.5"], "os": ["debian-12", "debian-13"], "exclude": ["*12.9-debian-13"]}],
            "cuda-12.9 cuda-13.5",
            ["12.9-debian-12 13.5-debian-12", "12.9-debian-12 13.5-debian-13"],
        ),
        (
            [
                {"cuda": [release], "compiler": ["clang"], "clang": [clang]}
                for release, clang in (("12.9", "19"), ("13.5", "23"))
            ],
            "cuda-12.9 cuda-13.5",
            ["12.9-clang-clang19 13.5-clang-clang23"],
        ),
    ],
)
def test_pairs_differ_only_in_what_was_asked(matrix, rows, names, expected):
    pairing = plan_pairs(matrix(*rows), *names.split())
    assert (short(pairing.pairs), pairing.left_out) == (expected, [])


@pytest.mark.parametrize(
    ("rows", "names", "words"),
    [
        ([NEW | {"compiler": ["clang"], "clang": ["19"]}], "cuda-12.9 cuda-13.5", "has no counterpart"),
        ([NEW | TYPES], "cuda-12.9-TT=a cuda-12.9-TT=b", "not a cell's name"),
        ([NEW], "gcc13 gcc14", "no cell of the matrix"),
        ([NEW | TYPES], "gcc13 T=a", "one axis"),
        ([NEW], "cuda-12.9 gcc14", "in both"),
        ([NEW], "cuda-12.9-gcc14 cuda-12.9-gcc15", "too new"),
    ],
)
def test_a_gate_that_cannot_be_is_refused(matrix, rows, names, words):
    with pytest.raises(UsageError, match=words):
        pair_sides(matrix(*rows), *names.split())


ROW = st.fixed_dictionaries(
    {"cuda": st.lists(st.sampled_from(["12.8", "12.9"]), min_size=1, unique=True)},
    optional={
        "clang": st.lists(st.sampled_from(["18", "19"]), min_size=1, unique=True),
        "os": st.just(["debian-13"]),
        "cusparse": st.just(["12.5.8"]),
        "arch": st.lists(st.sampled_from(["sm_80", "sm_90"]), min_size=1, unique=True),
        "vary": st.fixed_dictionaries({"T": st.lists(st.sampled_from("ab"), min_size=1, unique=True)}),
        "versions": st.just({"cmake": ["4.1"]}),
    },
)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(ROW, min_size=1, max_size=3))
def test_every_cell_of_either_release_is_gated_or_named(matrix, rows):
    config = matrix(*(row | {"name": f"row{number}"} for number, row in enumerate(rows)))
    pairing = plan_pairs(config, "cuda-12.8", "cuda-12.9")
    gated = {cell.id for pair in pairing.pairs for cell in pair}
    assert {cell.id for cell in expand(config)} - gated == {cell.id for cell in pairing.left_out}
    assert all(cell.toolchain.cusparse for cell in pairing.left_out)
    for old, new in pairing.pairs:
        assert (old.toolchain.version, new.toolchain.version) == ("12.8", "12.9")
        assert differing(old, new) <= {"name"}


def test_the_verdict_names_a_cell_that_has_no_counterpart(project):
    project.configure(["12.8", "12.9", OLD | {"cusparse": ["12.5.8"]}], test=GREEN)
    done = project.workbench("gate", "cuda-12.8", "cuda-12.9")
    assert done.json["selection"] == ["(not cuda-12.8-cusparse12.5.8/sparse, with no counterpart)"]


def test_a_variable_is_gated_and_stored_runs_are_compared_across_releases(project):
    broken = f'if [ "$T $WORKBENCH_VERSION" = "b 12.9" ]; then {junit(case("a", "<failure/>"))}; false; '
    test = f"{broken} else {junit(case('a'))}; fi"
    project.configure([project.row(release, **TYPES) for release in ("12.8", "12.9")], test=test)
    expected = {"cuda-12.8-T=b/mine: a": "same", "cuda-12.9-T=b/mine: a": "broken"}
    assert project.workbench("gate", "T=a", "T=b").verdicts == expected
    for release in ("12.8", "12.9"):
        project.workbench("run", f"cuda-{release}", "--out", project.root.parent / release)
    done = project.workbench("compare", project.root.parent / "12.8", project.root.parent / "12.9")
    assert done.verdicts == {"cuda-12.9-T=a/mine: a": "same", "cuda-12.9-T=b/mine: a": "broken"}


@pytest.mark.parametrize(
    ("rows", "names", "expected"),
    [
        ([NEW], "cuda-12.9-gcc14 cuda-12.9-gcc11", [f"12.9-gcc{major}" for major in range(11, 15)]),
        (
            [NEW | {"versions": {"cmake": ["3.24", "3.31", "4.1", "4.2"]}}],
            "cuda-12.9-cmake=3.24 cuda-12.9-cmake=4.1",
            [f"12.9-cmake={version}" for version in ("3.24", "3.31", "4.1")],
        ),
        ([OLD | TYPES], "cuda-12.6-T=b cuda-12.9-T=b", [f"12.{minor}-T=b" for minor in (6, 8, 9)]),
        (
            [OLD | {"gcc": ["13"]}, NEW | {"gcc": ["14"]}],
            "cuda-12.8 cuda-12.9",
            ["12.8-gcc13", "12.9-gcc13-on-the-older-row", "12.9-gcc14"],
        ),
    ],
)
def test_bisect_steps_along_one_axis(matrix, rows, names, expected):
    config = matrix(*rows)
    [ends] = pair_sides(config, *names.split(), each_architecture=False)
    steps = steps_between(ends, config.catalog, expand(config))
    assert [step.label.removeprefix("cuda-") for step in steps] == expected
