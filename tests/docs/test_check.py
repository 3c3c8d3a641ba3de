import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.docs.check import check_docs
from workbench.docs.mentions import mentions
from workbench.docs.minimums import stated_minimums
from workbench.matrix.config import load_config

SUPPORT = '[support]\ncuda = ">=11.8"\nrocm = ">=5.7"\noneapi = "none"\ncudnn = ">=9.1"\n'


@pytest.fixture
def problems(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("project")  # The folder's name counts as the project's.

    def check(text, name="README.md"):
        (tmp_path / "workbench.toml").write_text(SUPPORT)
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
        return [(each.line, each.kind) for each in check_docs(load_config(start=tmp_path), tmp_path).problems]

    return check


@pytest.mark.parametrize(
    "text",
    [
        "Built with CUDA 11.9.",
        "**CUDA Toolkit** v12.7",
        "[CUDA](https://example.org/cuda) 11.9",
        "`CUDA <https://example.org>`_ 11.9",
        "CUDA 11.8, 11.9 and 12.0",
        "CUDA 11.8/12.7",
        "| CUDA | 12.10 |",
        "CUDA® 12.4.3",
        "pip install torch==2.1+cu119",
        "apt install cuda-toolkit-12-7",
        "conda install cudatoolkit=11.9",
        "ROCm 5.8",
        "It comes with CTK 12.7 and later.",
        "oneAPI Base Toolkit 2024.3",
    ],
)
def test_releases_that_never_existed(problems, text):
    assert problems(f"\ufeff# Title\r\n\r\n{text}\r\n") == [(3, "never-released")]


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("docker/Dockerfile.dev", "FROM nvidia/cuda:11.9.0-devel-ubuntu22.04", 1),
        ("Dockerfile", "ARG CUDA_VERSION=11.8.1", 1),
        ("amd.dockerfile", "FROM rocm/dev-ubuntu-24.04:6.5-complete", 1),
        ("Dockerfile", "FROM intel/oneapi-basekit:2025.4.0-0-devel", 1),
        (".github/workflows/ci.yml", 'cuda: ["11.8", "11.9"]', 1),
        (".gitlab-ci.yml", "cuda-version:\n  - '12.6'\n  - '12.7'\n", 3),
        ("docs/install.rst", "We test with CUDA\n11.9 daily.", 2),
    ],
)
def test_every_kind_of_file(problems, name, text, line):
    assert problems(text, name) == [(line, "never-released")]


@pytest.mark.parametrize(
    "text",
    [
        "CUDA 12.3, CUDA 12.5.1, CUDA 10.1.243, CUDA 7.5 and ROCm 3.10",
        "CUDA 19.2 and oneAPI 2031.1, which are newer than the catalog",
        "CUDA 12.x, cuda:0, pycuda 11.9, cuda-python 11.9, CUDA compute capability 8.6",
        "CUDA 11.2/8.1, and CUDA 12.1 or 12.7 GB",
        "Requires CUDA 11.8 or later, and ROCm 5.7+.",
        "FP8 requires CUDA 12.4 or later.",
        "Requires cuDNN >= 9.1.0 and NCCL 2.4+.",
        "Requires CUDA > 11.7, or as some write it, CUDA > 11.8.",
        "Moved CUDA -> 11.0, as <cuda>11.0</cuda> says.",
        "If CUDA > 11.2, it uses SpSM.",
        "CUDA 12.8 or later is needed for Blackwell.",
        "On CUDA 11.2+, it uses SpSM.",
        "```toml\ncuda = '>=12.0'\n```",
        "CUDA 11.9 <!-- workbench: ignore -->",
        "<!-- workbench: ignore -->\nOne project nearly shipped\nCUDA 11.9.",
    ],
)
def test_true_statements(problems, text):
    assert problems(text) == []


@pytest.mark.parametrize(
    "text",
    [
        "Requires CUDA 11.0 or later.",
        "* _CUDA 11.0+_",
        "- CUDA >= 12.0",
        "CUDA 11 or newer",
        "CUDA > 11.0",
        "- CUDA &gt; 11.6",
        "Requires CUDA >11",
        "It needs a CUDA version newer than 11.0.",
        "You need at least CUDA 11.4.",
        "The minimum supported CUDA version is 12.1.",
        "Sparrow needs Python 3.11 and CUDA 12.0 or later.",
        "It requires ROCm 5.2.",
        "The library only supports CUDA 11.0 or later.",
        "- CUDA Toolkit, version 11.0 or later",
        "CUDA 11.0 is the minimum supported version.",
        "CUDA 11.0 is required.",
        "CUDA 11.0 or any newer release",
        "Supports CUDA 11.0 through 12.9.",
        "Needs oneAPI 2024.2 or later.",
        "Requires nvcc 11.0",
        "Requires CUDA 11.8+ and cuDNN 8.9 or later.",
        "- CUDA 11.0+ (optional, for NVIDIA GPUs)",
        "Sparrow can be built using CUDA Toolkit versions as old as **11.0**.",
    ],
)
def test_minimums_that_disagree(problems, text):
    assert problems(f"# Sparrow\n{text}") == [(2, "wrong-minimum")]


@pytest.mark.parametrize("name", ["CHANGELOG.md", "docs/release_notes/1.0.rst", "docs/upgrade.md"])
def test_history_may_name_old_minimums(problems, name):
    assert problems("Requires CUDA 10.2 or later. Fixed for CUDA 11.9.", name) == []


def test_ignoring_ends_with_the_paragraph(problems):
    assert problems("<!-- workbench: ignore -->\nCUDA 11.9\n\nCUDA 12.7") == [(4, "never-released")]


@given(
    st.lists(st.sampled_from(["CUDA", "rocm", " ", "11", ".", "9", "\n", "-", ",", "or later", "]("])).map(
        "".join
    )
)
def test_a_mention_points_into_the_text(text):
    assert all(text[each.position] in "19c" for each in mentions(text))


@pytest.mark.parametrize(
    ("support", "text", "code"),
    [
        ("", "Requires CUDA 11.0 or later.", 3),
        ("", "FP8 needs CUDA 12.4 or later.", 3),
        ("", "Tested with CUDA 12.4.", 0),
        ('cuda = ">=12.0"', "Requires CUDA 12.0+ or ROCm 6.0+.", 3),
        ('cuda = ">=12.0"', "Requires ROCm 6.0+.", 3),
        ('cuda = ">=12.0"', "Requires CUDA 12.0+. The fork needs ROCm 6.0+.", 0),
    ],
)
def test_a_minimum_with_nothing_to_hold_it_against_is_no_pass(tmp_path, support, text, code):
    (tmp_path / "workbench.toml").write_text(f"[support]\n{support}")
    (tmp_path / "README.md").write_text(text)
    assert check_docs(load_config(start=tmp_path), tmp_path).exit_code == code


def test_exit_codes(cli, tmp_path):
    assert cli("docs", "check").returncode == 3
    (tmp_path / "README.md").write_text("CUDA 12.9")
    assert cli("docs", "check").returncode == 0
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/README.md").write_text("Requires CUDA 13.0+")
    (tmp_path / "workbench.toml").write_text(SUPPORT)
    (tmp_path / "wide.md").write_text("CUDA 11.9", encoding="utf-16")
    done = cli("docs", "check")
    assert (done.returncode, "wide.md: not checked: it is UTF-16" in done.stdout) == (3, True)
    (tmp_path / "README.md").write_text("CUDA 11.9")
    done = cli("docs", "check", "--format", "json")
    assert done.returncode == 1
    assert (
        json.loads(done.stdout)["problems"][0]["why"]
        == "CUDA 11.9 was never released; 11.8 was followed by 12.0"
    )


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("Supported: CUDA 11.0 - 12.6", 1),
        ("Supported CUDA versions: 11.0–12.6", 1),
        ("**Supported versions:** CUDA 11.0 to CUDA 12.6", 1),
        ("Requires CUDA&nbsp;11.0+", 1),
        ("a&nbsp;&nbsp;&nbsp;&nbsp;b.\n\nCUDA&#160;11.0&nbsp;or&nbsp;later\n\n\n", 3),
        ("```sh\nx\n\nRequires CUDA 11.0+", 4),
        ("```sh\nx\n\nRequires CUDA 11.0+\n\n```sh\ny\n```\n", 4),
    ],
)
def test_ranges_hard_spaces_and_open_fences_hide_no_minimum(problems, text, line):
    assert problems(text) == [(line, "wrong-minimum")]


@pytest.mark.parametrize(
    "text",
    [
        "Supported: CUDA 11.8 - 12.6",
        "No longer supported: CUDA 11.0 - 11.7",
        "Not supported: CUDA 11.0 - 11.7",
        "````md\r\n```sh\r\nRequires CUDA 11.0+\r\n```\r\n````\r\n",
    ],
)
def test_true_ranges_and_closed_fences_are_left_alone(problems, text):
    assert problems(text) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", "FP8 requires CUDA 11.2 or later."),
        ("README.md", "- Graph capture (CUDA >= 11.2)"),
        ("README.md", "- CUDA 11.2+: stream-ordered allocation"),
        ("README.md", "CUDA 11.2 or later is needed for graph capture."),
        ("README.md", "Graph capture has these requirements:\n\n* a GPU\n* CUDA 11.2 or later"),
        ("README.md", "## FP8\n### Requirements\n- CUDA 12.4+"),
        ("README.md", "Sparrow 1.0 requires CUDA 10.2 or later."),
        ("README.md", "Until last year, Sparrow supported CUDA 10.2+."),
        ("README.md", "## What's new\n### Spring\n- Requires CUDA 10.2+"),
        ("README.md", "## v0.3.1\n- Requires CUDA 10.2+"),
        ("docs/graphs.rst", "Graphs\n======\n\nThis support requires CUDA 11.3 or later."),
        ("docs/blog/faster.md", "Sparrow requires CUDA 10.2 or later."),
        ("tools/README.md", "## Requirements\n- CUDA 11.0+"),
        ("third_party/cub/INSTALL.md", "Requires CUDA 11.0+"),
        (".ci/build.sh", "# CUDA 11.1+ has sm_86"),
        ("environment.yml", "- numba-cuda>=11.0\n- cupy[ctk]>=12.7"),
    ],
)
def test_a_feature_a_part_or_the_past_has_its_own_minimum(problems, name, text):
    problems("# Sparrow\n")
    assert problems(f"# Sparrow\n{text}" if name == "README.md" else text, name) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("README.md", "# Sparrow\n## Prerequisites\n- A C++17 compiler and CUDA 11.0+"),
        ("README.md", "# Sparrow\n## A tour\nRequires CUDA 11.0+"),
        ("docs/gpu.rst", "GPU support\n===========\n.. note:: CUDA >= 11.0 is required."),
        ("docs/tuning.md", "# Tuning\n\nNote that Sparrow supports Volta GPUs and CUDA 11.0 or higher."),
        ("python/README.md", "# Bindings\n\nSparrow requires CUDA 11.0+."),
        ("environment.yml", "dependencies:\n- numpy\n- cuda-version>=11.0"),
    ],
)
def test_a_stale_minimum_is_found_on_any_page(problems, name, text):
    problems("# Sparrow\n")
    assert problems(text, name) == [(3, "wrong-minimum")]


def test_a_minimum_comes_with_the_bytes_of_its_number(tmp_path):
    text = "Größe.\r\nNeeds CUDA&nbsp;11.0+. Supports ROCm 5.7 - 6.2. FP8 needs CUDA 12.x or later.".encode()
    (tmp_path / "README.md").write_bytes(text)
    assert [
        (text[found.span.start : found.span.stop], found.subject, found.mention.stands_alone)
        for found in stated_minimums(load_config(start=tmp_path), tmp_path)
    ] == [(b"11.0", "project", True), (b"5.7", "project", False), (b"12", "other", False)]


def test_the_time_is_linear_in_a_pages_length(problems):
    def seconds(repeats):
        start = time.process_time()
        problems(("# A\nNeeds CUDA 11.9+.\n\n```\nCUDA 11.0+\n```\n" + "\n" * 200) * repeats)
        return time.process_time() - start

    assert seconds(2000) < 25 * seconds(200)
