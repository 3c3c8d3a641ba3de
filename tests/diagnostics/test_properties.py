"""What holds for any output."""

import textwrap
import time

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.diagnostics.test_reading import ERRORS, HARMLESS
from workbench.build.causes import MOST_CHARACTERS
from workbench.reports.diagnostics import annotations, describe_errors
from workbench.reports.markdown import to_markdown
from workbench.results.diagnostics import Diagnostic

WORDINGS = (
    '{file}({line}): error: identifier "{name}" is undefined\n    f({name});\n      ^\n',
    "{file}:{line}:3: error: '{name}' was not declared in this scope\n {line} | f({name});\n    |   ^~~",
    "{file}:{line}:3: error: use of undeclared identifier '{name}'\n  f({name});\n    ^",
)
uses = st.lists(
    st.tuples(
        st.sampled_from(["a.cu", "lib/b.cpp", "one/main.cu"]),
        st.integers(1, 30),
        st.sampled_from(["error", "warning", "CUFFT_X", "note", "fatal"]),
        st.sampled_from(WORDINGS),
        st.sampled_from(["", "@SRC/", "../src/", "../../src/"]),
    ),
    min_size=1,
    max_size=12,
)
FRAGMENTS = [word for output, *_ in ERRORS.values() for word in output.split(" ")]
FRAGMENTS += ["\n", "\n  ", "\r", "\0", "\x1b[", "^", "|", "::", "%0A", "9" * 5000, "<" * 700, "/..", "note:"]
debris = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=40).map(" ".join)


def printed(uses):
    return [
        wording.format(file=folder + file, line=line, name=name) for file, line, name, wording, folder in uses
    ]


def places_by_name(errors):
    return {error.subject: {(place.file, place.line) for place in error.places} for error in errors}


@given(uses, st.randoms(use_true_random=True))
def test_every_name_is_reported_once_with_all_its_places_however_jobs_interleave(read, uses, random):
    jobs = [text.split("\n") for text in printed(uses)]
    jobs.append(HARMLESS.split("\n"))
    lines = []
    while jobs := [job for job in jobs if job]:
        lines.append(random.choice(jobs).pop(0))
    expected = {}
    for file, line, name, *_ in uses:
        expected.setdefault(name, set()).add((file, line))
    errors = read("\n".join(lines))
    assert (len(errors), places_by_name(errors)) == (len(expected), expected)


@given(st.lists(st.sampled_from([output for output, *_ in ERRORS.values()]), min_size=1), st.integers(0, 8))
def test_indentation_colours_and_line_endings_change_nothing(read, outputs, indent):
    plain = "\n".join(outputs)
    dressed = textwrap.indent(plain, " " * indent).replace("error", "\x1b[01;31m\x1b[Kerror\x1b[m\x1b[K")
    assert read(dressed.replace("\n", "\r\n")) == read(plain)


@given(uses)
def test_a_second_architecture_repeats_the_errors_and_changes_nothing(read, uses):
    output = "\n".join(printed(uses)) + "\n"
    assert read(output * 2) == read(output)


@settings(max_examples=300)
@given(debris)
def test_any_failed_output_gives_an_error_that_can_be_stored_and_shown(read, sources, output):
    diagnostics = read(output)
    assert diagnostics[0].severity == "error"
    assert msgspec.json.decode(msgspec.json.encode(diagnostics), type=tuple[Diagnostic, ...]) == diagnostics
    for diagnostic in diagnostics:
        assert 0 < len(diagnostic.message) <= MOST_CHARACTERS
        assert diagnostic.file is None or (sources / diagnostic.file).is_file()
    assert to_markdown(list(describe_errors(diagnostics))).startswith("### Build errors")
    assert not [line for line in annotations(diagnostics, "") if "\n" in line or "\r" in line]


@pytest.mark.parametrize(
    "piece",
    [
        "a.cu(1): error: bad\n",
        "In file included from a.cu:1:\n",
        "CMake Error at a.cu:1 (f):\n",
        "a.cu:1:1: error: " + "/a" * 700 + "\n",
        "a.cu:1:1: warning: deprecated '" + "<" * 1400 + "\n",
        "x" * 1500 + "\n",
        " " * 1500 + "x\n",
        "\x1b]8;",
    ],
    ids=lambda piece: ascii(piece[:24]),
)
def test_time_grows_with_the_output_and_no_faster(read, piece):
    def seconds(size):
        start = time.process_time()
        read(piece * (size // len(piece)))
        return time.process_time() - start

    # Quadratic time would take 64 times as long.
    assert seconds(1 << 18) < 24 * seconds(1 << 15) + 0.1
