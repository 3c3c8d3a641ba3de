import json

import pytest

from workbench.errors import UsageError

HEADERS = "#include <cuda.h>\n#include <cusparse.h>\n#include <hip/hip_runtime.h>\n#include <mkl.h>\n"
ROCM = ("cuda=none", "rocm>=6.0")
ONEAPI = ("cuda=none", "oneapi>=2024.2")


def guard(condition, before=HEADERS):
    return f"{before}#if {condition}\nint a;\n#endif\n"


@pytest.mark.parametrize(
    ("condition", "support", "verdict"),
    [
        ("CUDA_VERSION < 12000", (), "always-false"),
        ("CUDA_VERSION <= 12000", (), "live"),
        ("CUDA_VERSION >= 11021", (), "always-true"),
        ("CUDA_VERSION >= 15000", (), "live"),
        ("CUDA_VERSION >= 13000", ("cuda>=12,<13",), "always-false"),
        ("CUDA_VERSION == 12070", (), "live"),
        ("CUDA_VERSION < 8000", ("cuda>=7.0",), "live"),
        ("CUDA_VERSION / 1000 >= 12 and not 0", (), "always-true"),
        ("(CUDA_VERSION >> 0) - 0x2EE0 < 0L", (), "always-false"),
        ("CUDA_VERSION - 13000u < 0", (), "unknown"),
        ("CUDA_VERSION < 11000", ("rocm>=6.0",), "live"),
        ("CUDA_VERSION < 11000", ("cpu=any",), "live"),
        ("defined(CUDA_VERSION) && CUDA_VERSION < 11000", ("rocm>=6.0", "cpu=any"), "always-false"),
        ("!defined(CUDART_VERSION) || CUDART_VERSION < 11000", ("rocm>=6.0",), "simplifiable"),
        ("CUDA_VERSION < 11000 || defined(_WIN32)", (), "simplifiable"),
        ("CUDA_VERSION < 11000 && MY_OPTION > 3", (), "always-false"),
        ("CUDA_VERSION < MY_MINIMUM", (), "live"),
        ("CUSPARSE_VERSION >= 13000", ("cuda==13.0",), "always-false"),
        ("CUSPARSE_VERSION >= 12603", ("cuda>=13.0",), "live"),
        ("CUSPARSE_VERSION >= 12603", ("cuda>=13.0.1",), "always-true"),
        ("CUSPARSE_VERSION >= 12510", ("cuda>=12.9,<=12.9",), "live"),
        ("__CUDA_ARCH__ < 500", (), "live"),
        ("defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 500", (), "always-false"),
        ("defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700", (), "live"),
        ("HIP_VERSION >= 60000000", ROCM, "always-true"),
        ("HIP_VERSION >= 60032830", ROCM, "live"),
        ("HIP_VERSION < 402", ("cuda=none", "rocm>=4.1"), "live"),
        ("HIP_VERSION_MAJOR * 100 + HIP_VERSION_MINOR < 600", ROCM, "always-false"),
        ("ROCM_VERSION >= 50000", ROCM, "unknown"),
        ("INTEL_MKL_VERSION >= 20240002", ONEAPI, "always-true"),
        ("INTEL_MKL_VERSION >= 20250100", ONEAPI, "live"),
        ("CUDA_VERSION >= 110600", (), "suspicious"),
        ("7500 <= CUDA_VERSION", (), "suspicious"),
        ("INTEL_MKL_VERSION >= 20230200", ONEAPI, "suspicious"),
        ("HIP_VERSION < 50700", ROCM, "suspicious"),
        ("__CUDA_ARCH__ >= 80", (), "suspicious"),
        ("HIP_VERSION_MAJOR >= 6 && HIP_VERSION_MINOR >= 3", ROCM, "suspicious"),
        ("HIP_VERSION_MAJOR > 6 || HIP_VERSION_MAJOR >= 6 && HIP_VERSION_MINOR >= 3", ROCM, "simplifiable"),
        ("MYLIB_CUDA_VERSION_GE(11, 0)", (), "unknown"),
        ("CUDA_VERSION >=", (), "unknown"),
    ],
)
def test_verdict(checkout, condition, support, verdict):
    checkout.write("a.cpp", guard(condition))
    assert checkout.verdicts(*support) == [verdict]


def test_a_platform_that_is_not_mentioned_is_unknown(checkout):
    checkout.write("workbench.toml", '[support]\ncuda = ">=12.0"\n')
    checkout.write("a.cpp", guard("CUDA_VERSION < 11000"))
    (found,) = checkout.scan().guards
    assert found.verdict == "unknown"
    assert 'rocm = "none"' in found.why


def test_the_line_that_an_unknown_verdict_names_settles_it(checkout):
    checkout.write("a.cu", guard("CUDA_VERSION < 11000", "#include <cuda_runtime.h>\n"))
    (found,) = checkout.scan().guards
    assert found.verdict == "unknown"
    checkout.configure(found.why.partition(" add ")[2].removesuffix(" to [branches]"))
    assert checkout.verdicts() == ["always-false"]


@pytest.mark.parametrize(
    ("before", "verdict"),
    [
        ('#include "sub/outer.h"\n', "always-false"),
        ('#ifdef OPTION\n#include "sub/outer.h"\n#endif\n', "unknown"),
        ('#ifdef OPTION\n#include "sub/outer.h"\n#endif\n#include "sub/outer.h"\n', "always-false"),
        ('#include "sub/outer.h"\n#undef CUDA_VERSION\n#include "sub/outer.h"\n', "always-true"),
        ("// #include <cuda.h>\n", "unknown"),
    ],
)
def test_includes_are_followed(checkout, before, verdict):
    checkout.write("sub/outer.h", '#ifndef OUTER\n#define OUTER\n#include "inner.h"\n#endif\n')
    checkout.write("sub/inner.h", "#pragma once\n#include <cuda.h>\n")
    checkout.write("a.cpp", guard("CUDA_VERSION < 11000", before))
    assert checkout.verdicts() == [verdict]


def test_a_header_that_may_be_half_read_proves_nothing(checkout):
    checkout.write("a.h", '#pragma once\n#include "b.h"\n#include <cuda.h>\n')
    checkout.write("b.h", guard("CUDA_VERSION < 11000", '#pragma once\n#include "a.h"\n'))
    assert checkout.verdicts() == ["unknown"]


def test_either_of_two_headers_with_one_name_may_be_meant(checkout):
    checkout.write("one/toolkit.h", "#include <cuda.h>\n")
    checkout.write("two/toolkit.h", "#define CUDA_VERSION 0\n")
    checkout.write("src/a.cpp", guard("CUDA_VERSION < 11000", '#include "toolkit.h"\n'))
    assert checkout.verdicts() == ["live"]


def test_a_project_may_define_the_vendors_macro_itself(checkout):
    checkout.write("hip/common.h", "#define CUDA_VERSION 0\n")
    checkout.write("a.h", guard("defined(CUDA_VERSION) && CUDA_VERSION < 11000", ""))
    assert checkout.verdicts("rocm>=6.0") == ["unknown"]
    checkout.configure('only = { "hip/**" = ["rocm"] }')
    assert checkout.verdicts() == ["always-false"]


@pytest.mark.parametrize(
    "line", ["add_definitions(-DCUDA_VERSION=0)", "add_compile_definitions(CUDA_VERSION=0)"]
)
def test_so_may_its_build(checkout, line):
    checkout.write("CMakeLists.txt", line)
    checkout.write("a.cpp", guard("defined(CUDA_VERSION) && CUDA_VERSION < 11000"))
    assert checkout.verdicts("rocm>=6.0") == ["unknown"]


def test_a_macro_that_is_restored_is_unknown(checkout):
    shadow = '#pragma push_macro("X")\n#undef X\n#pragma pop_macro("X")\n'
    checkout.write("a.cpp", guard("X || CUDA_VERSION < 11000", HEADERS + shadow))
    assert checkout.verdicts() == ["unknown"]


def test_hipify_gives_cuda_version_another_scale(checkout):
    checkout.write("a.cu", guard("defined(CUDA_VERSION) && CUDA_VERSION < 11000", "#include <ATen/ATen.h>\n"))
    assert checkout.verdicts() == ["always-false"]
    assert checkout.prune("rocm>=6.0").changes == {}


def test_function_like_macros_from_another_header(checkout):
    checkout.write(
        "include/lib/version.h",
        """
        #include <cuda.h>
        #define ENCODE(a, b) ((a) * 1000 + (b) * 10)
        #define AT_LEAST(...) (CUDA_VERSION >= ENCODE(__VA_ARGS__))
        #define HAS(feature) HAS_##feature
        #define HAS_GRAPHS AT_LEAST(10, 0)
        """,
    )
    tests = "".join(guard(each, "") for each in ("AT_LEAST(12, 0)", "AT_LEAST(12, 1)", "!HAS_GRAPHS"))
    checkout.write("src/a.cpp", f"#include <lib/version.h>\n{tests}")
    assert checkout.verdicts() == ["always-true", "live", "always-false"]
    checkout.prune()


def test_a_formula_is_an_expression_and_needs_no_header(checkout):
    checkout.configure('define = { "LIB_GE(a,b)" = "CUDA_VERSION >= a*1000 + b*10" }')
    checkout.write("a.cpp", guard("!LIB_GE(10 + 1, 8)", ""))
    assert checkout.verdicts() == ["always-false"]


@pytest.mark.parametrize("line", ["#cmakedefine OLD_API", "#undef OLD_API", "#define OLD_API @OLD_API@"])
def test_a_template_leaves_the_value_to_the_build(checkout, line):
    checkout.write("config.h.in", f"{line}\n")
    checkout.write("a.cpp", guard("OLD_API || CUDA_VERSION < 11000", f'#include "config.h"\n{HEADERS}'))
    assert checkout.verdicts() == ["simplifiable"]


def test_options_belong_to_platforms(checkout):
    checkout.write("a.cpp", guard("defined(USE_CUSPARSE) && CUSPARSE_VERSION < 11000"))
    assert checkout.verdicts("rocm>=6.0") == ["live"]
    checkout.configure('options = { USE_CUSPARSE = ["cuda"] }')
    assert checkout.prune("rocm>=6.0").changes


def test_the_oldest_architecture_can_be_raised(checkout):
    checkout.configure('oldest_arch = "sm_70"')
    checkout.write("a.cu", guard("defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700"))
    assert checkout.verdicts() == ["always-false"]


def test_compile_commands_give_paths_and_forced_includes_but_no_options(checkout):
    checkout.write("one/toolkit.h", "#include <cuda.h>\n")
    checkout.write("two/toolkit.h", "\n")
    checkout.write("src/a.cpp", guard("CUDA_VERSION < 11000", '#include "toolkit.h"\n'))
    checkout.write("src/b.cpp", guard("CUDA_VERSION < 11000 || !OPTION", ""))
    commands = {"a": "c++ -I ../one", "b": "c++ -include cuda.h -DOPTION=1"}
    entries = [
        {"directory": ".", "file": f"../src/{name}.cpp", "command": each} for name, each in commands.items()
    ]
    checkout.write("build/compile_commands.json", json.dumps(entries))
    assert checkout.verdicts() == ["always-false", "simplifiable"]
    checkout.write("build/compile_commands.json", "[{")
    with pytest.raises(UsageError, match=r"compile_commands\.json"):
        checkout.scan()


def test_directives_in_strings_and_comments_are_text(checkout):
    hidden = guard("CUDA_VERSION < 11000", "")
    checkout.write(
        "a.cpp", f'{HEADERS}/*\n{hidden}*/ auto s = R"x(\n)"\n{hidden})x";\n// \\\n#if CUDA_VERSION\n'
    )
    checkout.write("b.cpp", f"{HEADERS}int n = 1'000; char c = '\"'; auto s = \"/*\";\n/* c */ {hidden}")
    assert [(each.file, each.line) for each in checkout.scan().guards] == [("b.cpp", 6)]


@pytest.mark.parametrize(
    "text",
    [
        guard(" || ".join(f"CUDA_VERSION == {n}" for n in range(12000, 20000))),
        guard("(" * 900 + "CUDA_VERSION" + ")" * 900),
        guard(
            "CUDA_VERSION > 11000 && ({}) && ({})".format(
                "||".join(f"A{n}" for n in range(40)), "||".join(f"A{n}&&B{n}" for n in range(40))
            )
        ),
        guard("CUDA_VERSION > M40", "".join(f"#define M{n + 1} (M{n} + M{n})\n" for n in range(40))),
        "#if CUDA_VERSION\n",
        "#if CUDA_VERSION\n" * 5000,
    ],
    ids=["long", "deep", "exponential", "macro bomb", "unclosed", "nested"],
)
def test_what_is_too_large_or_broken_is_unknown(checkout, text):
    checkout.write("a.cpp", text)
    assert checkout.verdicts() == ["unknown"]
    assert checkout.prune().changes == {}


def test_savings_count_each_line_once(checkout):
    checkout.write(
        "a.cpp",
        HEADERS + "#if CUDA_VERSION < 12000\na\n#if CUDA_VERSION < 11000\nb\n#endif\n"
        "#elif CUDA_VERSION < 12020\nc\n#endif\n",
    )
    scan = checkout.scan("cuda>=11.8")
    assert scan.dead_lines == 1
    assert [(each.drops, each.lines) for each in scan.savings] == [("CUDA 11.8", 3), ("CUDA 11.8 to 12.1", 4)]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("", "nothing is supported"),
        ('[support]\ncuda = ">=13,<12"', "holds no release"),
        ('[support]\ncuda = ">=12"\n[branches]\npreset = "torch"', "use one of pytorch"),
        ('[support]\ncuda = ">=12"\n[branches]\ndefine = { "A B" = "1" }', "cannot define"),
    ],
)
def test_a_wrong_config_is_explained(checkout, config, message):
    checkout.write("workbench.toml", config)
    with pytest.raises(UsageError, match=message):
        checkout.scan()


def test_sycl_is_not_intels_where_another_compiler_is_tested(checkout):
    checkout.write("a.cpp", "#include <sycl/sycl.hpp>\n#if __INTEL_LLVM_COMPILER >= 20230000\n#endif\n")
    assert checkout.verdicts(*ONEAPI) == ["always-true"]
    checkout.write("b.cpp", "#ifdef __ADAPTIVECPP__\n#endif\n")
    assert checkout.verdicts(*ONEAPI) == ["live"]


def test_a_floor_without_its_dot_is_refused(checkout):
    with pytest.raises(UsageError, match="starts far beyond CUDA"):
        checkout.scan("cuda>=118")


@pytest.mark.parametrize("script", ["Jenkinsfile", "ci/Dockerfile.cuda", "CMakePresets.json", "build.bat"])
def test_a_switch_that_a_build_sets_stays_open(checkout, script):
    checkout.write("a.cpp", f"{HEADERS}#if CUDA_VERSION < 11000\n#define SLOW\n#endif\n#ifdef SLOW\n#endif\n")
    checkout.write(script, "-DSLOW\n")
    false, switch = checkout.scan().guards
    assert (false.verdict, switch.verdict) == ("always-false", "live")


def test_an_include_may_mean_any_header_of_that_name(checkout):
    checkout.write("src/a.cpp", '#include "platform.h"\n#if CUDA_VERSION >= 11000\n#endif\n')
    checkout.write("include/platform.h", "#include <cuda.h>\n")
    assert checkout.verdicts() == ["always-true"]
    checkout.write("ports/windows/platform.h", "void f();\n")
    assert checkout.verdicts() == ["unknown"]
