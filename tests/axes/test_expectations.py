import pytest

from workbench.errors import UsageError
from workbench.expect import facts_of, with_row_facts
from workbench.matrix.cells import expand
from workbench.matrix.features import parse

ROWS = (
    {"cuda": ["13.5"]},
    {"cuda": ["13.5"], "clang": ["19"], "os": ["debian-13"], "vary": {"FLAGS": ["-O2 -g"]}},
    {"cuda": ["13.5"], "compiler": ["clang"], "versions": {"pip:numpy": ["2.1"]}, "vary": {"FLAGS": ["x"]}},
    {"cuda": ["13.5"], "image": "mine", "name": "ready"},
)
REPORTED = ({}, {"clang": "19.1.7", "glibc": "2.41"}, {"clang": "23.1.3"}, {})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("compiler == clang", [False, False, True, False]),
        ("host != gcc", [False, True, False, None]),
        ("os == debian-13", [False, True, False, None]),
        ("clang < 20", [False, True, False, None]),
        ("glibc >= 2.41", [None, True, None, None]),
        ("versions.numpy >= 2", [False, False, True, False]),
        ("vary.FLAGS == '-O2 -g'", [False, True, False, False]),
        ('vary.FLAGS != "-O2 -g"', [False, False, True, False]),
    ],
)
def test_a_condition_can_name_any_axis(matrix, text, expected):
    config = matrix(*ROWS, expect=[{"cases": "*", "xfail": text, "reason": "known"}])
    cells = zip(expand(config), REPORTED, strict=True)
    facts = [with_row_facts(facts_of(cell.toolchain, versions), cell) for cell, versions in cells]
    assert list(map(parse(text), facts)) == expected


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("versions.nunpy >= 2", "no row has"),
        ("vary.FLAG == x", "no row has"),
        ("vary.FLAGS == y", "It has '-O2 -g', 'x'"),
        ("vary.FLAGS", "=="),
        ("os >= debian-13", "=="),
        ("os == debain-13", "debian-13"),
        ("compiler == clnag", "compiler == clang"),
        ("numpy >= 2", "versions.PACKAGE"),
    ],
)
def test_a_misspelt_axis_or_value_is_an_error(matrix, text, words):
    with pytest.raises(UsageError, match=words):
        matrix(*ROWS, expect=[{"cases": "*", "xfail": text, "reason": "known"}])
