"""Who may have defined a macro where a guard tests it."""

import pytest

KEPLER = "#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 500\nint kepler;\n#endif\n"
OLD_RUNTIME = "#if CUDART_VERSION < 9000\nint old;\n#endif\n"


@pytest.mark.parametrize(
    ("mention", "verdict"),
    [
        ("// #include <lib/wrap.h>", "always-true"),
        ("/* Usage:\n#include <stdio.h>\n#include <lib/wrap.h>\n*/", "always-true"),
        ('const char* glob = "/*";\n#include <lib/wrap.h>', "unknown"),
        ("/* // */ #include <lib/wrap.h>", "unknown"),
    ],
)
def test_an_include_in_a_comment_closes_no_cycle(checkout, mention, verdict):
    header = f"#pragma once\n#include <cuda_runtime.h>\n{mention}\n#define NEW (CUDART_VERSION >= 10010)\n"
    checkout.write("lib/macros.h", header)
    checkout.write("lib/wrap.h", "#pragma once\n#include <lib/macros.h>\n#if NEW\nint a;\n#endif\n")
    assert checkout.verdicts() == [verdict]


@pytest.mark.parametrize(
    ("guarded", "others", "reaches"),
    [
        ("k.cu", {}, False),
        ("src/k.cuh", {"a.cu": '#include "src/k.cuh"\n', "b.cu": '#include "x/fake.h"\n'}, False),
        ("src/k.cuh", {"a.cu": '#include "x/fake.h"\n#include "src/k.cuh"\n'}, True),
        ("src/k.cuh", {"a.cu": '#include CONFIG\n#include "src/k.cuh"\n'}, True),
        ("x/k.cuh", {}, True),
        ("k.cu", {"Makefile": "FLAGS = -include x/fake.h\n"}, True),
        ("k.cu", {"stubs/cuda_fp16.h": '#include "x/fake.h"\n'}, True),
    ],
)
def test_a_stray_definition_counts_only_where_it_can_arrive(checkout, guarded, others, reaches):
    for path, text in {"x/fake.h": "#define __CUDA_ARCH__ 350\n", guarded: KEPLER, **others}.items():
        checkout.write(path, text)
    (guard,) = checkout.scan().guards
    assert guard.verdict == ("unknown" if reaches else "always-false")
    assert ("x/fake.h may define __CUDA_ARCH__" in guard.why) == reaches


def test_a_definition_for_an_editor_is_none(checkout):
    checkout.write("include/ide.h", "#ifdef __CLION_IDE__\n#define __CUDA_ARCH__ 350\n#endif\n")
    checkout.write("include/k.cuh", KEPLER)
    checkout.prune()
    assert checkout.read("include/k.cuh") == ""


@pytest.mark.parametrize(("line", "verdict"), [("# cmake -D{}=1", "always-false"), ("F = -D{}=1", "unknown")])
def test_a_build_script_defines_nothing_in_a_comment(checkout, line, verdict):
    checkout.write("Makefile", line.format("__CUDA_ARCH__"))
    checkout.write("k.cu", KEPLER)
    assert checkout.verdicts() == [verdict]


def test_a_guard_that_splits_a_platform_is_live_whoever_else_defines_its_macro(checkout):
    checkout.write("fake.h", "#define __CUDA_ARCH__ 350\n")
    checkout.write("k.cuh", "#if __CUDA_ARCH__ >= 800\nint ampere;\n#endif\n")
    assert checkout.verdicts() == ["live"]


@pytest.mark.parametrize(
    ("script", "verdict"), [("", "simplifiable"), ("hipify-perl a.h", "live"), ("F = -D__CUDACC__", "live")]
)
def test_hipcc_does_not_define_cudacc(checkout, script, verdict):
    checkout.write("Makefile", script)
    checkout.write("a.h", "#if defined(__CUDACC__) && __CUDACC_VER_MAJOR__ >= 10\nint graphs;\n#endif\n")
    assert checkout.verdicts("rocm>=6.0") == [verdict]


@pytest.mark.parametrize(
    ("code", "verdict"),
    [
        ("int lane() { return threadIdx.x; }", "always-false"),
        ("// threadIdx.x", "unknown"),
        ("ON_DEVICE(return threadIdx.x;)", "unknown"),
        ("#ifdef __NVCC__\nint lane() { return threadIdx.x; }\n#endif", "unknown"),
        ("#define __device__\nint lane() { return threadIdx.x; }", "unknown"),
        ("#include <nvrtc.h>\nint lane() { return threadIdx.x; }", "unknown"),
    ],
)
def test_a_header_of_device_code_is_compiled_by_nvcc(checkout, code, verdict):
    checkout.write("warp.h", f"#ifndef WARP_H\n#define WARP_H\n{code}\n{OLD_RUNTIME}#endif\n")
    checkout.write("k.cu", '#include "warp.h"\n')
    assert checkout.verdicts() == [verdict]


def test_a_test_for_intels_compiler_is_live_where_another_may_compile_the_file(checkout):
    checkout.write("a.cpp", "#ifdef __INTEL_LLVM_COMPILER\nint a;\n#endif\n")
    assert checkout.verdicts("oneapi>=2025.0", "cpu=any") == ["live"]


def test_headers_are_not_followed_once_a_macro_is_final(checkout):
    checkout.write("macros.h", "#pragma once\n#include <cuda.h>\n#define NEW (CUDA_VERSION >= 11000)\n")
    for level in range(12):
        includes = "".join(f'#ifdef O{level}_{way}\n#include "{level + 1}.h"\n#endif\n' for way in range(2))
        checkout.write(f"{level}.h", f'{includes}#include "macros.h"\n')
    checkout.write("a.cu", '#include "macros.h"\n#include "0.h"\n#if NEW\n#endif\n')
    assert checkout.verdicts() == ["always-true"]
    checkout.write("a.cu", '#include "macros.h"\n#include "again.h"\n#if NEW\n#endif\n')
    checkout.write("again.h", "#undef NEW\n#define NEW 0\n")
    assert checkout.verdicts() == ["always-false"]


@pytest.mark.parametrize(
    ("value", "verdict"), [("CUDA_VERSION", "unknown"), ("OPTION * CUDA_VERSION", "live")]
)
def test_a_default_that_the_build_may_override(checkout, value, verdict):
    checkout.write("macros.h", f"#include <cuda.h>\n#ifndef V\n#define V ({value})\n#endif\n")
    checkout.write("a.cu", '#include "macros.h"\n#if V >= 11000\n#endif\n')
    guard = checkout.scan().guards[0]
    assert guard.verdict == verdict
    assert guard.why.startswith("the build may define V too") == (verdict == "unknown")
