"""`branches suggest` writes only what the tree proves."""

import json

import pytest

from workbench.branches.suggest.config_edit import add_facts
from workbench.branches.suggest.facts import Fact
from workbench.branches.suggest.suggestions import suggest

EVERYWHERE = ("rocm>=6.0", "cpu=any")
OLD = """
#ifdef MY_HIP
#include <hip/hip_runtime.h>
#else
#include <cuda_runtime.h>
#endif
#if !defined(MY_HIP) && CUDART_VERSION < 11000
int old;
#endif
"""
TOP = """
project(p CXX)
function(backend name)
  string(TOUPPER "MY_${name}" option)
  if(${option})
    add_subdirectory(${name})
  endif()
endfunction()
backend(cuda)
backend(hip)
"""
CUDA = "find_package(CUDAToolkit)\nif(CUDAToolkit_FOUND)\nadd_library(c ../gpu/k.cpp)\nendif()\n"
HIP = "enable_language(HIP)\nfile(GLOB S ../gpu/*.cpp)\nadd_library(h ${S})\n"
DEFINES = "target_compile_definitions(h PRIVATE MY_HIP)\n"
ONLY, DEFINED, OPTION = (
    'only."gpu/**" = ["cuda", "rocm"]',
    'define_on.rocm.MY_HIP = "1"',
    'options.MY_HIP = ["rocm"]',
)


@pytest.fixture
def tree(checkout):
    checkout.write("CMakeLists.txt", TOP)
    checkout.write("cuda/CMakeLists.txt", CUDA)
    checkout.write("hip/CMakeLists.txt", HIP + DEFINES)
    checkout.write("gpu/k.cpp", OLD)
    return checkout


def proven(checkout, *support):
    found = suggest(checkout.project(*support or EVERYWHERE)).found
    return [line for suggestion in found if suggestion.proven for line in suggestion.lines]


def test_the_proven_facts_let_prune_and_the_proof_through(tree, cli):
    config = f"# ours\n{tree.read('workbench.toml')}exclude = ['x']  # keep\n"
    tree.write("workbench.toml", config)
    assert tree.verdicts(*EVERYWHERE) == ["live"]
    options = [f"--support={promise}" for promise in EVERYWHERE]
    told = json.loads(cli("branches", "suggest", "--write", "--format=json", *options).stdout)
    assert [fact["lines"] for fact in told["facts"]] == [[ONLY], [DEFINED]]
    assert told["facts"][0]["settles"] == [
        {"file": "gpu/k.cpp", "line": 6, "before": "live", "after": "always-false"}
    ]
    assert "cuda/CMakeLists.txt:3" in told["facts"][0]["evidence"]
    assert tree.read("workbench.toml").startswith(config)
    assert list(tree.prune(*EVERYWHERE).changes) == ["gpu/k.cpp"]
    assert proven(tree) == []


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("CMakeLists.txt", TOP + "add_library(host gpu/k.cpp)"),
        ("CMakeLists.txt", TOP + "foreach(n ${NAMES})\nadd_library(host gpu/${n}.cpp)\nendforeach()"),
        ("CMakeLists.txt", TOP + "if(NOT MY_CUDA)\nsome_module(gpu/k.cpp)\nendif()"),
        (
            "CMakeLists.txt",
            TOP + "if(NOT F_FOUND)\nfind_package(F)\nif(F_FOUND)\nadd_library(f gpu/k.cpp)\nendif()\nendif()",
        ),
        (
            "CMakeLists.txt",
            TOP + 'set(ON_HOST OFF CACHE BOOL "")\nif(ON_HOST)\nadd_library(f gpu/k.cpp)\nendif()',
        ),
        ("CMakeLists.txt", TOP + "set(OK_X 0)\ncheck_it(OK_X)\nif(OK_X)\nadd_library(f gpu/k.cpp)\nendif()"),
        ("CMakeLists.txt", TOP + "if(unclosed"),
        ("cuda/CMakeLists.txt", "find_package(CUDAToolkit)\nadd_library(c ../gpu/k.cpp)"),
        ("tools/CMakeLists.txt", "project(t CXX)\nadd_executable(t ../gpu/k.cpp)"),
        ("tools/more.cmake", "add_executable(t k.cpp)"),
        ("host.cpp", '#include "gpu/k.cpp"'),
        ("Makefile", "OBJECTS = gpu/k.o"),
        ("build_cpu.sh", "g++ -c gpu/k.cpp"),
        ("jit.py", 'from torch.utils.cpp_extension import load\nload("m", sources=["gpu/k.cpp"])'),
        ("pyproject.toml", '[tool.setuptools]\next-modules = [{name = "m", sources = ["gpu/k.cpp"]}]'),
        ("CMakeLists.txt", TOP + "aux_source_directory(gpu S)\nadd_library(host ${S})"),
        ("CMakeLists.txt", TOP + "add_library(host gpu/k)"),
        ("CMakeLists.txt", TOP + "set(S gpu/k)\nlist(TRANSFORM S APPEND .cpp)\nadd_library(host ${S})"),
        ("CMakeLists.txt", TOP + "set_target_properties(host PROPERTIES SOURCES gpu/k.cpp)"),
        ("CMakeLists.txt", TOP + "set_property(GLOBAL APPEND PROPERTY HOST gpu/k.cpp)"),
        ("CMakeLists.txt", TOP + "file(STRINGS sources.txt S)\nadd_library(host ${S})"),
    ],
)
def test_only_is_not_proven_if_a_build_without_a_toolkit_may_compile_the_file(tree, path, text):
    tree.write("sources.txt", "gpu/k.cpp\n")
    tree.write(path, text)
    assert not [line for line in proven(tree) if line.startswith("only")]


@pytest.mark.parametrize(
    ("path", "text", "lines"),
    [
        ("hip/CMakeLists.txt", HIP + "add_definitions(-DMY_HIP)", [DEFINED]),
        (
            "hip/CMakeLists.txt",
            HIP + "target_link_libraries(h i)\ntarget_compile_definitions(i INTERFACE MY_HIP)",
            [DEFINED],
        ),
        ("hip/CMakeLists.txt", HIP + f"if(FAST)\n{DEFINES}endif()", [OPTION]),
        ("hip/CMakeLists.txt", HIP + f"if(OFTEN)\nreturn()\nendif()\n{DEFINES}", [OPTION]),
        ("hip/CMakeLists.txt", HIP + DEFINES.replace("(h", "(another"), [OPTION]),
        ("hip/CMakeLists.txt", HIP + DEFINES.replace("MY_HIP", "$<$<CONFIG:Debug>:MY_HIP>"), [OPTION]),
        ("CMakeLists.txt", TOP + 'if(X)\nset(CMAKE_CXX_FLAGS "-O2 -DMY_HIP")\nendif()', []),
        ("CMakeLists.txt", TOP + "add_definitions(-DMY_${BACKEND})", []),
        (
            "hip/CMakeLists.txt",
            HIP + f"macro(m)\nif(X)\nreturn()\nendif()\nendmacro()\nm()\n{DEFINES}",
            [OPTION],
        ),
        ("hip/CMakeLists.txt", HIP + "add_definitions(-DMY_HIP)\nremove_definitions(-DMY_HIP)", [OPTION]),
        ("hip/CMakeLists.txt", f"add_compile_options(-DMY_HIP)\n{HIP}", [DEFINED]),
        ("hip/CMakeLists.txt", HIP + "add_compile_options(-DMY_HIP)", [OPTION]),
        ("hip/CMakeLists.txt", HIP + DEFINES + "target_sources(h PUBLIC ${S})", [OPTION]),
        (
            "hip/CMakeLists.txt",
            HIP + DEFINES + "set_target_properties(h PROPERTIES COMPILE_DEFINITIONS FAST)",
            [OPTION],
        ),
        (
            "hip/CMakeLists.txt",
            HIP + "add_definitions(-DMY_HIP)\nadd_custom_command(OUTPUT k.o COMMAND hipcc -c ${S})",
            [OPTION],
        ),
        ("other.cpp", "#define MY_HIP\n", []),
        ("jit.py", 'options = ["-DMY_HIP"]', []),
        ("setup.py", 'macros = [("MY_HIP", None)]', []),
    ],
)
def test_a_macro_is_defined_on_a_platform_only_if_every_build_there_passes_it(tree, path, text, lines):
    tree.write(path, text)
    assert [line for line in proven(tree) if "MY_HIP" in line] == lines


@pytest.mark.parametrize(("keyword", "line"), [("PRIVATE", OPTION), ("PUBLIC", DEFINED)])
def test_a_public_header_has_a_macro_only_if_it_is_exported(tree, keyword, line):
    tree.write("include/k.h", OLD)
    tree.write("gpu/k.cpp", '#include "../include/k.h"\n')
    tree.write("hip/CMakeLists.txt", HIP + DEFINES.replace("PRIVATE", keyword))
    assert line in proven(tree)


def test_a_folder_that_is_too_large_to_follow_may_compile_what_it_names(tree, monkeypatch):
    monkeypatch.setattr("workbench.branches.suggest.cmake_run.MAX_COMMANDS_IN_A_FOLDER", 30)
    tree.write("CMakeLists.txt", TOP + "add_subdirectory(tests)")
    tree.write("tests/CMakeLists.txt", "set(A 1)\n" * 40)
    assert ONLY in proven(tree)
    tree.write("tests/CMakeLists.txt", "set(A 1)\n" * 40 + "add_executable(t ../gpu/k.cpp)")
    assert ONLY not in proven(tree)


def test_a_promised_platform_that_cmake_does_not_show_may_compile_anything(tree):
    assert 'only."gpu/**" = ["cuda", "rocm", "oneapi"]' in proven(tree, *EVERYWHERE, "oneapi>=2025.0")


@pytest.mark.parametrize(
    ("line", "test", "lines"),
    [
        ("#cmakedefine MY_HIP", "defined(MY_HIP)", [DEFINED]),
        ("#cmakedefine01 MY_HIP", "MY_HIP", ['define.MY_HIP = "0"', DEFINED]),
    ],
)
def test_templates(tree, line, test, lines):
    tree.write("CMakeLists.txt", TOP + "configure_file(config.h.in config.h)")
    tree.write("hip/CMakeLists.txt", HIP)
    tree.write("config.h.in", line + "\n")
    tree.write(
        "gpu/k.cpp",
        f'#include "config.h"\n#include <hip/hip_runtime.h>\n#if {test} && HIP_VERSION < 50000000\n#endif\n',
    )
    assert [line for line in proven(tree) if "MY_HIP" in line] == lines


def test_a_version_that_a_probe_prints(checkout):
    checkout.write(
        "CMakeLists.txt",
        r"""
        function(probe result macro)
          file(WRITE ${CMAKE_BINARY_DIR}/v.cpp "int main() { std::cout << ${macro} << '\\n'\; }")
          execute_process(COMMAND ${CMAKE_BINARY_DIR}/v OUTPUT_VARIABLE printed)
          set(${result} "${printed}" PARENT_SCOPE)
        endfunction()
        if(WITH_SYCL)
          add_compile_options(-fsycl)
          probe(SYCL_MAJOR __LIBSYCL_MAJOR_VERSION)
        else()
          set(SYCL_MAJOR 0)
        endif()
        configure_file(config.h.in config.h)
        """,
    )
    checkout.write("config.h.in", "#define SYCL_MAJOR @SYCL_MAJOR@\n")
    checkout.write("a.cpp", '#include "config.h"\n#if SYCL_MAJOR >= 6\n#endif\n')
    assert proven(checkout, "cuda=none", "oneapi>=2023.1", "cpu=any") == [
        'define.SYCL_MAJOR = "0"',
        'define_on.oneapi.SYCL_MAJOR = "__LIBSYCL_MAJOR_VERSION"',
    ]


def test_includes_prove_only_and_prelude_without_cmake(checkout):
    checkout.write("gpu/a.cpp", "#include <cuda.h>\n#if CUDA_VERSION < 11000\n#endif\n")
    assert proven(checkout, "cpu=any") == ['only."gpu/**" = ["cuda"]']
    checkout.write("CMakeLists.txt", "project(p CXX)")
    checkout.write("gpu/a.cpp", '#include <cuda.h>\n#include "b.h"\n')
    checkout.write("gpu/b.h", "#if CUDA_VERSION < 11000\n#endif\n")
    assert proven(checkout, "cpu=none") == ['prelude."gpu/b.h" = ["cuda.h"]']
    checkout.write("gpu/c.cpp", '#include "b.h"\n#include <cuda.h>\n')
    assert proven(checkout, "cpu=none") == []


def test_a_source_gets_the_macros_of_its_targets_folder(tree):
    tree.write("hip/CMakeLists.txt", "enable_language(HIP)\nadd_library(h)\nadd_subdirectory(more)")
    tree.write(
        "hip/more/CMakeLists.txt", "add_definitions(-DMY_HIP)\ntarget_sources(h PRIVATE ../../gpu/k.cpp)"
    )
    assert DEFINED not in proven(tree)


def test_an_included_source_may_be_compiled_without_its_includers_prelude(checkout):
    checkout.write("CMakeLists.txt", "project(p CXX)\nadd_library(p a.cxx k.cxx)")
    checkout.write("a.cxx", '#include <cuda.h>\n#include "k.cxx"\n')
    checkout.write("k.cxx", '#include "b.h"\n')
    checkout.write("b.h", "#if CUDA_VERSION < 11000\n#endif\n")
    assert proven(checkout, "cpu=none") == []


def test_one_builds_compile_commands_prove_nothing(checkout):
    checkout.write("k.cpp", OLD)
    entry = {"directory": ".", "file": "k.cpp", "command": "hipcc -DMY_HIP -c k.cpp"}
    checkout.write("compile_commands.json", json.dumps([entry]))
    found = suggest(checkout.project("rocm>=6.0"))
    assert [(one.lines, one.proven) for one in found.found] == [([DEFINED], False)]
    assert found.proven == []


@pytest.mark.parametrize(
    "config",
    [
        "",
        '\ufeff[branches]\r\nonly = { "a" = ["cpu"] }  # why\r\n\r\n[support]\r\ncuda = ">=12"\r\n',
        '[branches]\nonly.a = ["cpu"]\ndefine_on.cuda = { X = "1" }\n'
        '[[branches.accept]]\nfile = "a"\ncondition = "b"\nreason = "c"\n',
        '[branches.only]\na = ["cpu"]\n[support]\n[branches.define_on.rocm]\nY = "2"\n',
        "branches = { hipify = true }",
    ],
)
def test_every_layout_keeps_its_comments(tmp_path, config):
    file = tmp_path / "workbench.toml"
    file.write_bytes(config.encode())
    add_facts(file, [Fact(((("only", "g/**"), ("cuda",)), (("define_on", "rocm", "H"), "1")), "")])
    written = file.read_bytes().decode()
    assert '"g/**" = ["cuda"]' in written
    for kept in ("# why\r\n", "\ufeff"):
        assert (kept in written) == (kept in config)
