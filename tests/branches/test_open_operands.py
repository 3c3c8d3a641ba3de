"""Conditions that compute with a macro whose value is not known. GCC shows that each change matters."""

import subprocess

import pytest

from workbench.errors import Exit

CUDA = "#include <cuda.h>\n"
WIDGET = "WIDGET_VERSION / 100000 == 2"
WIDGET_2 = "-DWIDGET_VERSION=200802"


def arm(condition):
    return f"#if {condition}\nkept\n#endif\n"


def preprocessed(text, options):
    command = ["gcc", "-E", "-P", "-w", "-x", "c++", "-DCUDA_VERSION=12000", *options.split(), "-"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout.split()


def judge(checkout, before, after):
    checkout.write("a.cpp", CUDA + before)
    checkout.commit()
    checkout.write("a.cpp", CUDA + after)
    return checkout.verify()


@pytest.mark.parametrize(
    ("start", "before", "after", "options"),
    [
        ("", arm(WIDGET), "", WIDGET_2),
        ("", arm("(1 << LOG_TILE) == 256"), "", "-DLOG_TILE=8"),
        ("", arm("A > B && B > 2"), "", "-DA=4 -DB=3"),
        ("", arm("A * A == 169"), "", "-DA=13"),
        ("", arm("(FLAGS & 5) == 5 && FLAGS > 100"), "", "-DFLAGS=109"),
        ("", arm("A == 010"), "", "-DA=8"),
        ("", arm("A == 'x'"), "", "-DA=120"),
        ("", arm("A == -7"), "", "-DA=-7"),
        ("", arm("A && A < 1"), "", "-DA=-1"),
        ("", arm("SIZE(x) / 64 == 3"), "", "-DSIZE(x)=192"),
        ("", arm(f"X ? {WIDGET} : 0"), "", f"-DX {WIDGET_2}"),
        ("", arm(f"!({WIDGET})"), "kept\n", WIDGET_2),
        ("", arm(f"{WIDGET} || X"), arm("X"), WIDGET_2),
        ("", arm(f"{WIDGET} || CUDA_VERSION >= 13000"), arm("CUDA_VERSION >= 13000"), WIDGET_2),
        ("", arm(WIDGET), arm(WIDGET.replace("2", "3")), WIDGET_2),
        ("", f"#if X\n#elif {WIDGET}\nkept\n#endif\n", "", WIDGET_2),
        ("", f"#if {WIDGET}\n{arm('X')}#endif\n", f"#if {WIDGET}\n#endif\n", f"-DX {WIDGET_2}"),
        ("#define MAJOR (WIDGET_VERSION / 100000)\n", arm("MAJOR == 2"), "", WIDGET_2),
        (f"#define IS_TWO ({WIDGET})\n", arm("IS_TWO"), "", WIDGET_2),
        ("#define IS(major) (WIDGET_VERSION / 100000 == major)\n", arm("IS(2)"), "", WIDGET_2),
        (
            "#define OF(name) name##_VERSION\n#ifdef WIDGET_VERSION\n#endif\n",
            arm("OF(WIDGET) / 100000 == 2"),
            "",
            WIDGET_2,
        ),
        (f"#if {WIDGET}\n#define TWO\n#endif\n", arm("defined(TWO) && !defined(X)"), "", WIDGET_2),
        (f"#define EITHER 0 || {WIDGET}\n", arm("CUDA_VERSION < 11000 && EITHER"), "", WIDGET_2),
        (
            "#define N FIRST\n#if N / 1000 == 2\n#undef N\n#define N SECOND\n",
            arm("!(N / 1000 == 2)") + "#endif\n",
            "#endif\n",
            "-DFIRST=2500",
        ),
        ("", arm("CUDA_VERSION == 15000 + 20"), "", "-DCUDA_VERSION=15020"),
        ("#define MAJOR (CUDA_VERSION / 1000)\n", arm("MAJOR == 17"), "", "-DCUDA_VERSION=17000"),
        ("", arm("CUDA_VERSION / 1000 == 17"), "", "-DCUDA_VERSION=17000"),
        ("", arm("CUDA_VERSION / 1000 == 15 && CUDA_VERSION % 1000 / 10 == 4"), "", "-DCUDA_VERSION=15040"),
    ],
)
def test_a_change_that_no_plain_value_shows_is_not_green(checkout, start, before, after, options):
    assert preprocessed(start + before, options) != preprocessed(start + after, options)
    assert judge(checkout, start + before, start + after).exit_code in (Exit.BAD, Exit.NO_VERDICT)


def test_a_forced_outcome_is_no_evidence_of_a_change(checkout):
    (hunk,) = judge(checkout, arm(WIDGET), "").hunks
    assert hunk.verdict == "unjudged"
    assert WIDGET in hunk.why


@pytest.mark.parametrize(
    "text",
    [
        arm(f"CUDA_VERSION < 11000 && {WIDGET}"),
        arm(f"!({WIDGET} || CUDA_VERSION / 1000 >= 11)"),
        f"#if {WIDGET}\n{arm('CUDA_VERSION < 11000')}#endif\n",
        f"#if CUDA_VERSION < 11000\nold\n#elif {WIDGET}\nkept\n#else\nother\n#endif\n",
        f"#if CUDA_VERSION >= 11000\n{arm('A > B')}#else\nold\n#endif\n",
        "#define MAJOR (CUDA_VERSION / 1000)\n" + arm("MAJOR * 10 < 110"),
    ],
)
def test_what_the_version_alone_rules_out_is_still_proved(checkout, text):
    checkout.write("a.cpp", CUDA + text)
    assert list(checkout.prune().changes) == ["a.cpp"]
    assert checkout.verify().exit_code == Exit.OK


@pytest.mark.parametrize(
    ("start", "before", "after", "options"),
    [
        ("#if N > 3\n", "int a = N;\n#endif\n", "int a = 4;\n#endif\n", "-DN=8"),
        ("#if A && B\n", "int a = A;\n#endif\n", "int a = B;\n#endif\n", "-DA=1 -DB=2"),
        ("#ifdef N\n#define F g\n#else\n#define F h\n#endif\n", "F();\n", "h();\n", "-DN"),
        ("#ifndef F\n#define F g\n#endif\n", "F();\n", "g();\n", "-DF=h"),
        ("#define S(x) #x\n", "S(a +b)\n", "S(a+b)\n", ""),
        (
            "",
            "#ifdef N\n#define F g\n#else\n#define F h\n#endif\n#ifdef X\nF();\n#endif\n",
            "#ifdef X\nh();\n#endif\n",
            "-DN -DX",
        ),
    ],
)
def test_one_value_of_a_macro_does_not_stand_for_the_macro(checkout, start, before, after, options):
    assert preprocessed(start + before, options) != preprocessed(start + after, options)
    assert judge(checkout, start + before, start + after).exit_code == Exit.BAD
