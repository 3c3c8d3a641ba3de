"""Tests of a version in ordinary code and in Python strings."""

import pytest

APART = "__CUDACC_VER_MAJOR__ >= 11 && __CUDACC_VER_MINOR__ >= 2"


@pytest.mark.parametrize(
    ("code", "verdicts"),
    [
        ("if (CUDART_VERSION < 11040) return 0;", ["always-false"]),
        ("if constexpr (CUDART_VERSION >= 11040) return 0;", ["always-true"]),
        (f"if (rows == 1 && {APART}) return 0;", ["suspicious"]),
        ("if (CUDART_VERSION < 12040) return 0;", []),
        ("if (driver < CUDART_VERSION) return 0;", []),
        ("// if (CUDART_VERSION < 11040) return 0;", []),
        ("#if 0\nif (CUDART_VERSION < 12040) return 0;\n#endif", []),
    ],
)
def test_a_plain_if_is_listed_and_left(checkout, code, verdicts):
    checkout.write("a.cu", f"int f(int rows) {{\n{code}\n}}\n")
    assert checkout.verdicts() == verdicts
    assert checkout.scan().dead_lines == 0


def test_a_mistake_in_a_kernels_string_is_listed(checkout):
    checkout.write("k.py", f"#if {APART}\nSOURCE = r'''\n#if {APART}\n#endif\n'''\n")
    assert [(guard.line, guard.verdict) for guard in checkout.scan().guards] == [(3, "suspicious")]
