"""`branches raise`: the config, the checks of the minimum, the docs, and the command itself."""

import json
import tomllib

import pytest
from typer.testing import CliRunner

from tests.branches.conftest import CUDA_ONLY
from workbench.branches.raising.change import raise_floors
from workbench.branches.raising.config_edit import parse_floors, with_floors
from workbench.cli.app import app
from workbench.errors import Exit, Unavailable, UsageError
from workbench.matrix.config import load_config

CUDA = "#include <cuda_runtime.h>\n"
FIND = "find_package(CUDAToolkit REQUIRED)\n"
TORCH = "import torch\nfrom packaging.version import Version\n"


def raised(checkout, files, minimum="cuda>=12.4"):
    """From 12.0. Gives each file's new text, and what is left."""
    for name, text in files.items():
        checkout.write(name, text)
    change = raise_floors(load_config(start=checkout.root), [minimum])
    return {**files, **{path: new.decode() for path, (_, new) in change.patch.changes.items()}}, change.left


def new_config(checkout, text, minimum):
    checkout.write("workbench.toml", text)
    return with_floors(load_config(start=checkout.root), text, parse_floors([minimum]))[1]


def test_the_config_keeps_its_comments_and_layout(checkout):
    template = (
        '# ours\n[support]\ncuda   = "{}, <14"  # why\n\n[[matrix]]\ncuda = [{}"12.9"]  # oldest, newest\n'
        '\n[[matrix]]\nname = "rest"\ncuda = [{}"12.8"]\n'
    )
    before = template.format(">=12.0", '"12.4", ', '"12.4", "12.6", ').replace("\n", "\r\n")
    after = template.format(">=12.8", '"12.8", ', "").replace("\n", "\r\n")
    assert new_config(checkout, before, "cuda>=12.8") == after


def test_a_row_whose_image_holds_a_dropped_release_goes(checkout):
    before = '[support]\ncuda = ">=12.0"\n[[matrix]]\ncuda = ["12.4"]\nimage = "ours:12.4"\n'
    assert new_config(checkout, before, "cuda>=12.8") == '[support]\ncuda = ">=12.8"\n'


@pytest.mark.parametrize(
    ("old", "minimum", "why"),
    [
        (">=12.4", "cuda>=12.0", "never lowers"),
        (">12.4", "cuda>=12.4", "never lowers"),
        (">=12.4.1", "cuda>=12.4", "never lowers"),
        ("none", "cuda>=12.4", "no minimum to raise"),
        (">=11.0,<12", "cuda>=12.4", "leaves out 12.4"),
        (">=12.0", "cuda", "is not a minimum"),
        (">=12.0", "cdua>=12.4", "cdua"),
    ],
)
def test_what_is_no_raise_is_refused(checkout, old, minimum, why):
    with pytest.raises(UsageError, match=why):
        new_config(checkout, f'[support]\ncuda = "{old}"\n', minimum)


@pytest.mark.parametrize(
    ("name", "template", "old", "new"),
    [
        ("a.cu", '#if CUDART_VERSION < {}\n#error "needs CUDA {}"\n#endif\n', (11000, "11"), (12040, "12.4")),
        ("a.cu", 'static_assert(CUDART_VERSION >= {}, "CUDA {}+");\n', (11080, "11.8"), (12040, "12.4")),
        (
            "a.cu",
            "#if __CUDACC_VER_MAJOR__ < {0} || (__CUDACC_VER_MAJOR__ == {0} && __CUDACC_VER_MINOR__ < {1})\n"
            "#error CUDA {0}.{1} is required\n#endif\n",
            (11, 2),
            (12, 4),
        ),
        ("CMakeLists.txt", "find_package(CUDAToolkit {} REQUIRED)\n", ("11.0",), ("12.4",)),
        (
            "CMakeLists.txt",
            "set(MIN {})\nfind_package(CUDAToolkit ${{MIN}} REQUIRED)\n",
            ("11.0",),
            ("12.4",),
        ),
        (
            "CMakeLists.txt",
            FIND + 'if(CUDAToolkit_VERSION VERSION_LESS {0})\nmessage(FATAL_ERROR "Use {0}")\nendif()\n',
            ("12.0",),
            ("12.4",),
        ),
        (
            "setup.py",
            TORCH + 'if Version(torch.version.cuda) < Version("{0}"):\n    raise SystemExit("needs {0}")\n',
            ("11.8",),
            ("12.4",),
        ),
        ("README.md", "# Lib\n\nIt requires CUDA {} or later.\n", ("12.0",), ("12.4",)),
    ],
)
def test_a_minimum_is_raised(checkout, name, template, old, new):
    texts, left = raised(checkout, {name: template.format(*old)})
    assert (texts[name], left) == (template.format(*new), [])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.cu", '#if CUDART_VERSION < 11000\n#warning "CUDA 10 is slow"\n#endif\n'),
        ("a.cu", '#if CUDART_VERSION <= 11000\n#error "CUDA 11.0 is broken"\n#endif\n'),
        # With 12040 here, CUDA 12.4 would be refused.
        ("a.cu", "#if CUDART_VERSION - 100 < 11000\n#error old\n#endif\n"),
        ("a.cu", "#include <cusparse.h>\n#if CUSPARSE_VERSION < 11000\n#error old\n#endif\n"),
        ("CMakeLists.txt", "find_package(CUDAToolkit 11.0 EXACT)\n"),
        (
            "CMakeLists.txt",
            "set(CUDA_VER 11.0)\nfind_package(CUDAToolkit ${CUDA_VER})\nf(/opt/${CUDA_VER})\n",
        ),
        (
            "a.py",
            TORCH + 'def f():\n    if Version(torch.version.cuda) < Version("11.8"):\n        raise E\n',
        ),
        ("Dockerfile", "FROM nvidia/cuda:12.0.1-devel-ubuntu22.04\n"),
    ],
)
def test_what_may_be_no_minimum_is_only_listed(checkout, name, text):
    texts, left = raised(checkout, {name: text})
    assert texts[name] == text
    assert {leftover.file for leftover in left} == {name}


def test_a_higher_minimum_in_the_code_is_not_lowered(checkout):
    files = {
        "CMakeLists.txt": "find_package(CUDAToolkit 12.6 REQUIRED)\n",
        "a.cu": 'static_assert(CUDART_VERSION >= 12060, "");\n',
        "b.cu": "#if CUDART_VERSION < 12060\n#error old\n#endif\n",
    }
    assert raised(checkout, files)[0].items() >= files.items()


def test_a_librarys_minimum_is_raised_on_its_new_scale(checkout):
    check = '#include <cudnn.h>\n#if CUDNN_VERSION < {}\n#error "needs cuDNN {}"\n#endif\n'
    guard = "#if CUDNN_MAJOR < 9\nold();\n#endif\n"
    texts, left = raised(checkout, {"a.cu": check.format(8100, "8.1") + guard}, "cudnn>=9.1")
    assert (texts["a.cu"], left) == (check.format(90100, "9.1"), [])
    assert 'cudnn = ">=9.1"' in texts["workbench.toml"]


def test_a_declared_library_has_its_own_table(checkout):
    declared = '[branches.libraries.Foo]\nheaders = ["foo.h"]\nmacros = { FOO_MAJOR = "major" }\n'
    files = {
        "workbench.toml": CUDA_ONLY + declared,
        "a.cu": "#include <foo.h>\n#if FOO_MAJOR < 2\na;\n#endif\n",
    }
    texts, _ = raised(checkout, files, "Foo>=2.1")
    assert tomllib.loads(texts.pop("workbench.toml"))["support"]["libraries"] == {"Foo": ">=2.1"}
    assert texts == {"a.cu": "#include <foo.h>\n"}


def test_a_refusal_of_new_releases_is_no_check_of_the_minimum(checkout):
    template = '#if defined(FAST){}\nf();\n#else\nthrow "removed";\n#endif\n'
    texts, left = raised(checkout, {"a.cu": template.format(" || CUDART_VERSION < 12000")})
    assert (texts["a.cu"], left) == (template.format(""), [])


def test_a_stub_that_only_throws_goes(checkout):
    texts, _ = raised(checkout, {"a.cu": '#if CUDART_VERSION >= 12020\nf();\n#else\nthrow "old";\n#endif\n'})
    assert texts["a.cu"] == "f();\n"


def test_another_platforms_legacy_is_another_change(checkout):
    checkout.write("workbench.toml", CUDA_ONLY.replace('rocm = "none"', 'rocm = ">=6.0"'))
    text = "#include <hip/hip_version.h>\n#if HIP_VERSION_MAJOR == 5\na\n#endif\n"
    assert raised(checkout, {"a.hip": text})[0]["a.hip"] == text
    assert raised(checkout, {"a.hip": text}, "rocm>=6.1")[0]["a.hip"] != text


@pytest.fixture
def project(checkout, monkeypatch):
    monkeypatch.chdir(checkout.root)
    checkout.write("a.cu", f"{CUDA}#if CUDART_VERSION < 12020\nold();\n#endif\n// CUDA 12.1 is `slow` @all\n")
    checkout.write("CMakeLists.txt", "find_package(CUDAToolkit 12.0 REQUIRED)\n")
    checkout.write("README.md", "<!-- workbench:support -->\n<!-- /workbench:support -->\n")
    checkout.commit()
    return checkout


def command(*arguments):
    result = CliRunner().invoke(app, ["branches", "raise", "cuda>=12.4", *arguments])
    assert result.exit_code == Exit.OK, result.output
    return result


def test_the_patch_applies_is_proved_and_is_the_whole_change(project):
    project.git("apply", input=command().stdout_bytes)
    assert "12.4 or later" in project.read("README.md")
    assert project.verify().exit_code == Exit.OK
    again = json.loads(command("--format", "json").stdout)
    assert again["files"] == []
    assert [(left["file"], left["line"]) for left in again["left"]] == [("a.cu", 2)]


def test_the_description_has_a_checklist_with_the_new_line_numbers(project):
    description = command("--write", "--format", "markdown").stdout
    assert description.startswith("### Require CUDA 12.4 or later")
    assert "\n- [ ] `a.cu:2` it names CUDA 12.1: `// CUDA 12.1 is slow @all`\n" in description


def test_all_files_or_none(project):
    config = project.read("workbench.toml")
    patch = raise_floors(load_config(), ["cuda>=12.4"]).patch
    project.write("a.cu", "edited meanwhile\n")
    with pytest.raises(Unavailable, match="No file was changed"):
        patch.write()
    assert project.read("workbench.toml") == config


def test_a_minimum_that_is_filled_into_a_header_stays(checkout):
    cmake = "set(MIN 11.0)\nfind_package(CUDAToolkit ${MIN} REQUIRED)\n"
    texts, _ = raised(checkout, {"CMakeLists.txt": cmake, "c.h.in": '#define ABI_TAG "@MIN@"\n'})
    assert texts["CMakeLists.txt"] == cmake
