"""Each tool's wording. test_real_builds.py has the tools themselves."""

import pytest

from workbench.build.causes import MOST_CAUSES, MOST_PLACES
from workbench.results.diagnostics import SourcePlace, count_causes, summary_line

ERRORS = {
    "edg": ('a.cu(3): error: identifier "x" is undefined', "a.cu", 3, 'identifier "x" is undefined'),
    "edg-numbered": ("a.cu(3): error #550-D: set but unused", "a.cu", 3, "set but unused [#550-D]"),
    "edg-catastrophic": ("a.cu(1): catastrophic error: no more", "a.cu", 1, "no more"),
    "gcc": ("lib/b.cpp:4:2: error: expected \u2018;\u2019", "lib/b.cpp", 4, "expected ';'"),
    "driver": ("clang++: error: no ROCm device library", None, None, "no ROCm device library"),
    "nvcc": ("nvcc fatal   : Unknown option '-x'", None, None, "nvcc: Unknown option '-x'"),
    "ptxas": ("ptxas /tmp/k.ptx, line 9; error   : Bad", None, None, "ptxas: Bad"),
    "nvlink": (
        "nvlink error   : Undefined reference to '_Z1gv'",
        None,
        None,
        "nvlink: Undefined reference to 'g()'",
    ),
    "ld": (
        "/usr/bin/ld: @SRC/lib/b.cpp:7:(.text+0x5): undefined reference to `g()'",
        *("lib/b.cpp", 7, "undefined reference to `g()'"),
    ),
    "ld-of-nvcc": (
        "tmpxft_00000645_00000000-6_a.cudafe1.cpp:(.text+0x5): undefined reference to `g()'",
        *("a.cu", None, "undefined reference to `g()'"),
    ),
    "lld": (
        "ld.lld: error: undefined symbol: g()\n>>> referenced by b.cpp:7 (@SRC/lib/b.cpp:7)",
        *("lib/b.cpp", 7, "undefined symbol: g()"),
    ),
    "make": ("make: *** No rule to make target 'x'.  Stop.", None, None, "No rule to make target 'x'."),
    "meson": ("../src/meson.build:3:0: ERROR: Unknown variable", "meson.build", 3, "Unknown variable"),
    "cmake": (
        "CMake Error at /t/share/FindX.cmake:9 (message):\n  It is\n  gone.\nCall Stack (most recent call "
        "first):\n  CMakeLists.txt:5 (find_package)\n\n\n-- Configuring incomplete, errors occurred!",
        *("CMakeLists.txt", 5, "It is gone."),
    ),
}
HARMLESS = """\
fatal: not a git repository (or any of the parent directories): .git
-- Performing Test HAS_ERROR - Failed
[3/9] Building CXX object error.cpp.o
g++ -Werror -c lib/b.cpp
ptxas info    : Used 8 registers
    7 |   puts("lib/b.cpp:1:1: error: only a string");
a.cu(9): remark: nothing
collect2: error: ld returned 1 exit status
  error: subprocess-exited-with-error
ERROR: Failed building wheel for mine
make: *** [Makefile:2: all] Error 1
"""


@pytest.mark.parametrize(("output", "file", "line", "message"), ERRORS.values(), ids=ERRORS)
def test_an_error_is_read(read, output, file, line, message):
    (error,) = read(f"{HARMLESS}{output}\nninja: build stopped: subcommand failed.")
    assert (error.file, error.line, error.message, error.severity) == (file, line, message, "error")


def test_harmless_lines_are_no_errors(read):
    assert read(HARMLESS, failed=False) == ()


@pytest.mark.parametrize(
    ("before", "path", "file"),
    [
        ("", "@SRC/one/../lib/b.h", "lib/b.h"),
        ("", "../src/one/main.cu", "one/main.cu"),
        ("", "../../../src/one/main.cu", "one/main.cu"),
        ("", "../../..@SRC/one/main.cu", "one/main.cu"),
        ("", "b.h", "lib/b.h"),
        ("make[1]: Entering directory '@SRC/two'", "main.cu", "two/main.cu"),
        ("make: Entering directory '@SRC/two'\nmake: Leaving directory '@SRC/two'", "main.cu", None),
        ("", "/usr/include/b.h", None),
        ("", "@BUILD/lib/b.h", None),
    ],
)
def test_a_path_is_made_relative_to_the_project_or_not_guessed(read, before, path, file):
    (error,) = read(f"{before}\n{path}:2:1: error: bad")
    assert error.file == file
    assert (error.inside is None) == (file is not None)


@pytest.mark.parametrize(
    ("output", "line"),
    [
        ("In file included from /t/include/x.h:1,\n   from a.cu:5:\n{header}:8:1: error: bad", 5),
        ("In file included from a.cu:5:\nIn file included from /t/x.h:1:\n{header}:8:1: error: bad", 5),
        ("In file included from a.cu:1:\na.cu:6:2:   required from here\n{header}:8:1: error: bad", 6),
        ("{header}:8:1: error: bad\na.cu:6:2: note: in instantiation of 'f<int>' requested here", 6),
        ('{header}(8): error: bad\n  detected during instantiation of "f" at line 6 of a.cu', 6),
        ('{header}(8): error: bad\n1 error detected in the compilation of "a.cu".', 2),
        ("FAILED: CMakeFiles/x.dir/a.cu.o\n{header}(8): error: bad", 2),
        ("{header}(8): error: bad\nmake[2]: *** [x/build.make:7: CMakeFiles/x.dir/a.cu.o] Error 1", 2),
    ],
)
def test_an_error_in_a_toolkit_header_is_placed_in_the_project(read, output, line):
    (error,) = read(output.format(header="/t/include/cccl/cub/cub.cuh"))
    assert (error.file, error.line, error.inside) == ("a.cu", line, "cub/cub.cuh:8")


def test_the_line_is_quoted_as_the_project_has_it(read):
    (error,) = read("a.cu(1): error: bad\n    expanded(text);\n    ^")
    assert error.quote == "// A comment."
    (error,) = read("/t/x.h(1): error: bad\n    of(the_header);\n    ^")
    assert error.quote == "of(the_header);"


def test_errors_in_headers_that_one_line_included_are_one_cause(read):
    (error,) = read(
        "In file included from /t/x.h:1,\n  from a.cu:5:\n/t/y.h:1:1: error: #error Y needs C++17\n"
        "In file included from /t/x.h:2:\n/t/z.h:1:1: error: #error Z needs C++17\n"
    )
    assert (error.line, error.consequences) == (5, ("#error Z needs C++17",))


def test_a_missing_name_is_one_cause_in_every_compiler(read):
    (error,) = read(
        'a.cu(1): error: class "cudaDeviceProp" has no member "clockRate"\n'
        "lib/b.cpp:2:1: error: 'const struct cudaDeviceProp' has no member named 'clockRate'\n"
        "lib/b.h:3:1: error: no member named 'clockRate' in 'cudaDeviceProp'\n"
    )
    assert error.subject == "cudaDeviceProp::clockRate"
    assert error.other_places == (SourcePlace("lib/b.cpp", 2), SourcePlace("lib/b.h", 3))


def test_errors_that_follow_from_another_are_kept_with_it(read):
    first, second, third = read(
        'a.cu(1): error: namespace "thrust" has no member "identity"\n'
        "a.cu(1): error: type name is not allowed\n"
        'a.cu(1): error: identifier "same" is undefined\n'
        'a.cu(2): error: identifier "same" is undefined\n'
        'a.cu(3): error: identifier "ONE" is undefined\n'
        'a.cu(3): error: identifier "TWO" is undefined\n'
    )
    assert first.consequences == ("type name is not allowed", 'identifier "same" is undefined')
    assert (second.subject, third.subject) == ("ONE", "TWO")


def test_cmake_keeps_the_compiler_error_that_it_quotes(read):
    (error,) = read(
        "CMake Error at CMakeLists.txt:2 (project):\n  The compiler is broken.\n\n  Its output:\n\n"
        "    Change Dir: /tmp\n    nvcc fatal   : Unsupported gpu architecture 'compute_52'\n    stopped\n"
    )
    assert error.notes == ("nvcc fatal : Unsupported gpu architecture 'compute_52'",)
    assert error.may_hide_others


def test_cmake_names_the_variables_that_were_not_found(read):
    (error,) = read(
        "CMake Error: The following variables are used in this project, but they are set to NOTFOUND.\n"
        "Please set them or make sure they are set and tested correctly in the CMake files:\n"
        'CUDA_cufft_LIBRARY (ADVANCED)\n    linked by target "x" in directory @SRC/lib\n\n-- Done'
    )
    assert error.message == "Set to NOTFOUND but used: CUDA_cufft_LIBRARY"
    assert "libcufft-dev" in error.notes[0]
    assert error.notes[1] == 'linked by target "x" in directory lib'


def test_an_unknown_failure_is_told_by_its_last_meaningful_lines(read):
    (error,) = read("starting\nbash: line 9: scons: command not found\nmake: *** [all] Error 127\n\n")
    assert (error.message, error.notes) == ("scons: command not found", ("starting",))
    assert read("")[0].message == "the build printed no reason"


@pytest.mark.parametrize(
    ("vendor", "text", "packages", "expected"),
    [
        ("cuda", "cufft.h: No such file or directory", [], "libcufft-dev, which the suite's `packages` must"),
        ("cuda", "cufft.h: No such file or directory", ["libcufft-dev >=11"], "which is installed"),
        ("cuda", "nvToolsExt.h: No such file or directory", [], "12.9 does not. Use <nvtx3/nvToolsExt.h>"),
        ("cuda", "thrust/sort.h: No such file or directory", [], "include/cccl/"),
        ("cuda", "thrust/optional.h: No such file or directory", [], "was removed"),
        ("cuda", "cannot find -lcublasLt", [], "libcublas-dev"),
        ("cuda", 'Target "x" links to: CUDA::nvml but the target was not found.', [], "cuda-nvml-dev"),
        ("rocm", "'thrust/sort.h' file not found", [], "librocthrust-dev"),
        ("rocm", "'hipblas.h' file not found", [], "<hipblas/hipblas.h>"),
    ],
)
def test_what_is_missing_from_the_toolkit_gets_a_note(read, vendor, text, packages, expected):
    (error,) = read(f"a.cu:1:1: fatal error: {text}", vendor=vendor, packages=packages)
    assert expected in error.notes[0]


def test_the_projects_own_missing_header_gets_no_note(read):
    assert read("a.cu:1:1: fatal error: mine.h: No such file or directory")[0].notes == ()


def test_what_is_not_stored_is_counted(read):
    errors = read("".join(f"a.cu({line}): error: bad {line}\n" for line in range(1, 301)))
    assert (len(errors), count_causes(errors)) == (MOST_CAUSES["error"], 300)
    assert summary_line(errors) == "a.cu:1: bad 1 (and 299 other errors)"
    (error,) = read("".join(f"a.cu({line}): error: bad\n" for line in range(1, 301)))
    assert (len(error.other_places), error.places_left_out) == (MOST_PLACES, 299 - MOST_PLACES)
