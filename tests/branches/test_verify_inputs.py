"""The macros that `verify` varies: many at once, the compiler's own, and libraries' versions."""

import pytest

from workbench.errors import Exit


def judge(checkout, before, after, *support):
    checkout.write("a.cu", before)
    checkout.commit()
    checkout.write("a.cu", after)
    return checkout.verify(*support)


def test_the_arms_of_a_long_chain_add_up(checkout):
    arms = "".join(f"#elif defined(OPTION_{number})\nint a{number};\n" for number in range(20))
    before, after = f"#if CUDART_VERSION < 11000\nold\n{arms}#endif\n", f"#if{arms[5:]}#endif\n"
    assert judge(checkout, before, after).exit_code == Exit.OK
    checkout.write("a.cu", after.replace("OPTION_19)", "OPTION_19) && !LAST"))
    assert "OPTION_19 defined" in checkout.verify().hunks[-1].why


@pytest.mark.parametrize("connective", [" || ", " && "])
def test_the_operands_of_a_long_list_add_up(checkout, connective):
    options = connective.join(f"defined(OPTION_{number})" for number in range(20))
    before = f"#if {options}\nint a;\n#if CUDART_VERSION < 11000\nold\n#endif\n#endif\n"
    assert judge(checkout, before, f"#if {options}\nint a;\n#endif\n").exit_code == Exit.OK
    checkout.write("a.cu", f"#if {options.rpartition(connective)[0]}\nint a;\n#endif\n")
    assert checkout.verify().exit_code == Exit.BAD


def test_a_value_that_moves_with_another_macro_is_followed(checkout):
    start, rest = "#define SIZE UNIT\n#define UNIT 1\n", "#undef UNIT\n#define UNIT 2\n"
    before = f"{start}#if SIZE == 1\n{rest}int a;\n#else\n{rest}#endif\n"
    assert judge(checkout, before, f"{start}{rest}#if SIZE == 1\nint a;\n#endif\n").exit_code == Exit.BAD


def test_a_macro_that_brings_its_own_operators_is_followed(checkout):
    start = "#define EITHER A || B\n"
    before = f"{start}#if EITHER && CUDART_VERSION < 11000\nint a;\n#endif\n"
    assert judge(checkout, before, f"{start}#if EITHER\n#endif\n").exit_code == Exit.BAD


def test_a_value_that_the_build_puts_into_a_template_is_varied(checkout):
    checkout.write("config.h.in", "#cmakedefine LEVEL 1\n")
    start = '#include "config.h"\n#ifdef LEVEL\n#endif\n'
    (hunk,) = judge(checkout, f"{start}#if LEVEL == 7\nint a;\n#endif\n", start).hunks
    assert (hunk.verdict, "LEVEL=7" in hunk.why) == ("changed", True)


def test_headers_with_more_than_their_guards_are_read_once(checkout):
    for number in range(30):
        includes = f'#include "h{number + 1}.h"\n' * 2
        guard = f"#ifndef H{number}_H\n#define H{number}_H\n"
        checkout.write(f"h{number}.h", f"#define PUBLIC\n{guard}{includes}#endif\n")
    checkout.write("h30.h", "#define NEW (CUDART_VERSION >= 11000)\n")
    start = '#include "h0.h"\n'
    assert judge(checkout, f"{start}#if NEW\nint a;\n#endif\n", f"{start}int a;\n").exit_code == Exit.OK


def test_how_a_macro_that_the_change_leaves_alone_is_defined_does_not_count(checkout):
    reasons = "".join(f"#ifdef OPTION_{number}\n#define FAST\n#endif\n" for number in range(20))
    before = f"{reasons}#if defined(FAST) && CUDART_VERSION >= 11000\nint a;\n#endif\n"
    assert judge(checkout, before, f"{reasons}#ifdef FAST\nint a;\n#endif\n").exit_code == Exit.OK


@pytest.mark.parametrize("definition", ["#define FAST\n", '#include "fast.h"\n'])
def test_a_test_may_not_move_across_its_macros_definition(checkout, definition):
    checkout.write("fast.h", "#define FAST\n")
    before = f"#ifdef FAST\n{definition}int a;\n#else\n{definition}#endif\n"
    assert judge(checkout, before, f"{definition}#ifdef FAST\nint a;\n#endif\n").exit_code == Exit.BAD


def test_another_name_for_a_macro_is_compared_with_the_same_numbers(checkout):
    start = "#define SPACE (DIMENSIONS)\n"
    (hunk,) = judge(checkout, f"{start}#if SPACE == 7\nint z;\n#endif\n", start).hunks
    assert (hunk.verdict, "DIMENSIONS=7" in hunk.why) == ("changed", True)
    checkout.write("a.cu", f"{start}#if DIMENSIONS > 6 && SPACE < 8\nint z;\n#endif\n")
    assert checkout.verify().exit_code == Exit.OK


@pytest.mark.parametrize(
    ("start", "condition"),
    [
        ("", "CUDART_VERSION == 12040"),
        ("#define NOW CUDART_VERSION\n", "NOW == 12040"),
        ("#define NOW CUDART_VERSION - 40\n", "NOW == 12000"),
        ("#define OF(name) name##_VERSION\n#ifdef CUDART_VERSION\n#endif\n", "OF(CUDART) == 12040"),
    ],
)
def test_no_release_is_taken_for_another_that_a_condition_tells_from_it(checkout, start, condition):
    (hunk,) = judge(checkout, f"{start}#if {condition}\nint a;\n#endif\n", start).hunks
    assert hunk.verdict == "changed"
    assert hunk.configuration.startswith("CUDA 12.4")


def test_the_compilers_own_macros_are_unknowns(checkout):
    before = "#if CUDART_VERSION < 11000\nold\n#elif __cplusplus >= 201703L\nint a;\n#endif\n"
    assert judge(checkout, before, "#if __cplusplus >= 201703L\nint a;\n#endif\n").exit_code == Exit.OK
    checkout.write("a.cu", "#if __cplusplus > 201703L\nint a;\n#endif\n")
    assert checkout.verify().exit_code == Exit.BAD


def test_a_formula_that_is_false_may_leave_its_macro_undefined(checkout):
    checkout.configure('define = { NEW = "CUDA_VERSION >= 12040" }')
    result = judge(checkout, "#ifdef NEW\nint a;\n#endif\n", "int a;\n")
    assert result.exit_code == Exit.NO_VERDICT
    assert checkout.verify("cuda>=12.4").exit_code == Exit.OK


@pytest.mark.parametrize(
    ("condition", "support", "code"),
    [
        ("NCCL_VERSION_CODE < NCCL_VERSION(2, 10, 0)", "nccl>=2.10", Exit.OK),
        ("NCCL_VERSION_CODE < NCCL_VERSION(2, 10, 0)", "cuda>=12.0", Exit.NO_VERDICT),
        ("NCCL_VERSION_CODE == NCCL_VERSION(2, 18, 5)", "nccl>=2.10", Exit.BAD),
        ("CUDNN_MAJOR * 1000 + CUDNN_MINOR * 100 + CUDNN_PATCHLEVEL == 9302", "cudnn>=9.1", Exit.BAD),
        ("CUDNN_VERSION / 100 % 100 == 17", "cudnn>=9.1", Exit.BAD),
        ("CUDNN_MAJOR * 100 + CUDNN_MINOR < 901", "cudnn>=9.1", Exit.OK),
    ],
)
def test_a_librarys_versions(checkout, condition, support, code):
    start = "#include <nccl.h>\n#include <cudnn.h>\n"
    result = judge(checkout, f"{start}#if {condition}\nint a;\n#endif\n", start, support)
    assert result.exit_code == code, result.hunks[0].why
    assert ("to [support]" in result.hunks[0].why) == (code == Exit.NO_VERDICT)


def test_a_declared_platform_is_tried_and_named(checkout):
    config = checkout.read("workbench.toml").replace("[branches]", 'platforms = { musa = "any" }\n[branches]')
    checkout.write("workbench.toml", config)
    result = judge(checkout, "#if CUDART_VERSION < 11000\nint a;\n#endif\n", "")
    assert [(hunk.verdict, hunk.configuration) for hunk in result.hunks] == [("changed", "musa")]
    result = checkout.verify("musa=none", "cudnn>=9.0")
    assert (result.exit_code, result.dropped) == (Exit.OK, ["cuDNN outside >=9.0", "musa"])
