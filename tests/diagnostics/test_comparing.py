"""What the gate keeps of two builds' diagnostics, and how that is shown."""

import pytest

from workbench.gate.builds import Waiver, compare_builds
from workbench.gate.diagnostics import compare_diagnostics
from workbench.reports.diagnostics import annotation, annotations, describe_errors, describe_warnings
from workbench.reports.terminal import to_terminal
from workbench.results.build import BuildEvidence

PROBE = "lib/b.cpp:1:1: fatal error: optional.h: No such file or directory\n"
BROKEN = 'a.cu(2): error: identifier "gone" is undefined\n'


def messages(diagnostics):
    return [diagnostic.message for diagnostic in diagnostics]


def test_an_error_that_a_successful_baseline_printed_is_dropped(read):
    changes = compare_diagnostics(read(PROBE, failed=False), read(PROBE + BROKEN))
    assert [error.subject for error in changes.errors] == ["gone"]


def test_a_sized_integer_that_is_undefined_points_to_its_header(read):
    (error,) = compare_diagnostics((), read(BROKEN.replace("gone", "uint32_t"))).errors
    assert "<cstdint>" in error.notes[0]


def test_no_warning_is_new_beside_a_baseline_that_was_never_compiled(read):
    warned = BuildEvidence(diagnostics=read("a.cu(2): warning #177-D: unused\n", failed=False))
    compiled = BuildEvidence(versions={"nvcc": "12.9"})
    found = [compare_builds(old, warned, Waiver()).new_warnings for old in (compiled, BuildEvidence())]
    assert list(map(len, found)) == [1, 0]


def test_an_error_that_broke_both_sides_stays(read):
    assert len(compare_diagnostics(read(PROBE), read(PROBE + BROKEN)).errors) == 2


def test_a_candidate_has_errors_if_and_only_if_it_failed(read):
    assert compare_diagnostics((), read(PROBE, failed=False)).errors == ()
    assert len(compare_diagnostics(read(PROBE, failed=False), read(PROBE)).errors) == 1


def test_a_warning_is_new_by_its_cause_and_file(read):
    baseline = read('a.cu(1): warning #177-D: variable "i" is unused\na.cu(2): warning: odd', failed=False)
    candidate = read(
        "a.cu(5): warning #179-D: variable 'i' is unused\nlib/b.h(2): warning: odd\na.cu(3): warning: new",
        failed=False,
    )
    assert messages(compare_diagnostics(baseline, candidate).new_warnings) == ["odd", "new"]


def test_deprecations_say_which_side_printed_them(read):
    def deprecated(*names):
        return read("".join(f"a.cu:1:1: warning: 'int {name}()' is deprecated\n" for name in names), False)

    changes = compare_diagnostics(deprecated("old", "kept"), deprecated("kept", "fresh"))
    sides = [(deprecation.subject, deprecation.side) for deprecation in changes.deprecations]
    assert sides == [("fresh", "candidate"), ("kept", "both"), ("old", "baseline")]
    assert changes.new_warnings == ()
    assert "[baseline] a.cu:1: 'int old()'" in to_terminal(
        list(describe_warnings("Deprecations", changes.deprecations))
    )


@pytest.mark.parametrize(
    ("warning", "error", "is_remedy"),
    [
        ("'template<class T> struct ns::THRUST_200802_SM_800_NS::same' is deprecated", "ns", True),
        ("'class ns::CUB_200802_SM_800::same' is deprecated", "ns", True),
        ("'same' is deprecated", "ns", True),
        ("'struct other::same' is deprecated", "ns", False),
        ("'struct ns::not_the_same' is deprecated", "ns", False),
    ],
)
def test_the_baselines_deprecation_is_the_remedy_for_its_own_name(read, warning, error, is_remedy):
    baseline = read(f"a.cu:1:1: warning: {warning}: use that", failed=False)
    candidate = read(f'a.cu(1): error: namespace "{error}" has no member "same"')
    (found,) = compare_diagnostics(baseline, candidate).errors
    assert ("use that" in "".join(found.notes)) == is_remedy


def test_a_long_list_of_errors_names_every_cause(read):
    errors = read("".join(f'a.cu({n}): error: identifier "name_{n}" is undefined\n' for n in range(1, 61)))
    text = to_terminal(list(describe_errors(errors)))
    assert [n for n in range(1, 61) if text.count(f'"name_{n}"') != 1] == []


def test_a_long_list_of_places_is_cut_with_a_count(read):
    errors = read("".join(f"a.cu({line}): error: bad\n" for line in range(1, 101)))
    assert "also at a.cu:2,3,4,5,6,7; and 93 more places" in to_terminal(list(describe_errors(errors)))


def test_annotations_keep_text_as_text(read):
    assert annotation("error", "a,b:c.cu", 3, "50%\n::stop-commands::x\r") == (
        "::error file=a%2Cb%3Ac.cu,line=3,title=workbench::50%25%0A::stop-commands::x\\r"
    )
    assert list(annotations(read(f"{BROKEN}nvcc warning : odd"), "sub/")) == [
        '::error file=sub/a.cu,line=2,title=workbench::identifier "gone" is undefined',
        "::warning title=workbench::nvcc: odd",
    ]
