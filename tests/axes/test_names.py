"""Each value of an axis gives a cell of its own, whose name leads back to it."""

import itertools
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.conftest import CHECKOUT
from workbench.errors import UsageError
from workbench.matrix.axes import axes_of, read_name
from workbench.matrix.cells import choose, expand
from workbench.matrix.config import load_config
from workbench.matrix.model import plain_value
from workbench.matrix.pairwise import reduce_pairwise
from workbench.results.folder import slug
from workbench.runtimes.interface import Needs
from workbench.runtimes.recipes import make_plan
from workbench.runtimes.row_needs import with_row

EVERYTHING = {
    "cuda": ["12.8", "12.9"],
    "compiler": ["nvcc", "clang"],
    "gcc": ["13"],
    "clang": ["19"],
    "os": ["debian-13", "ubuntu-24.04"],
    "arch": ["sm_80"],
    "versions": {"cmake": ["3.24", "4.1"], "cuda-nvml-dev": ["12.9"], "pip:scipy": ["1.14"]},
    "vary": {"FLAGS": ["", "-O2 -g", "-O2_-g"]},
    "name": "all",
}


def labels(cells):
    return [cell.label for cell in cells]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"gcc": ["13"], "clang": ["19"]}, ["gcc13", "clang19"]),
        ({"compiler": ["nvcc", "clang"]}, ["nvcc", "clang"]),
        ({"compiler": ["clang"], "clang": ["23"], "arch": ["sm_90"]}, ["clang-clang23-sm_90"]),
        ({"os": ["debian-13", "ubuntu-24.04"]}, ["debian-13", "ubuntu-24.04"]),
        ({"vary": {"TYPE": ["Debug", "Release"]}}, ["TYPE=Debug", "TYPE=Release"]),
        ({"versions": {"cmake": ["3.24", "4.1"]}, "name": "a"}, ["cmake=3.24-a", "cmake=4.1-a"]),
        ({"vary": {"A": ["1", "2"], "B": ["1", "2"]}, "exclude": ["*A=2-B=1", "*-A=1-*"]}, ["A=2-B=2"]),
    ],
)
def test_a_name_shows_each_value(matrix, keys, expected):
    assert labels(expand(matrix({"cuda": ["13.5"], **keys}))) == [f"cuda-13.5-{end}" for end in expected]


def test_every_name_reads_back_as_its_cell(matrix):
    config = matrix(EVERYTHING)
    cells = expand(config)
    assert len({slug(cell.id) for cell in cells}) == 2 * 2 * 2 * 2 * 2 * 3
    for cell in cells:
        assert read_name(cell.label, config).axes == axes_of(cell)
        assert cell.env == dict(cell.vary)


@given(st.text(), st.text())
def test_no_two_values_share_a_name_and_none_needs_quotes(one, other):
    assert (plain_value(one) == plain_value(other)) == (one == other)
    assert re.fullmatch(r"[A-Za-z0-9_.+-]{0,39}", plain_value(one))


def test_a_long_name_still_fits_a_folder_of_its_own(matrix):
    vary = {f"VARIABLE_{number}": ["x" * 30] for number in range(9)} | {"Z": ["a", "b"]}
    names = {slug(cell.id) for cell in expand(matrix({"cuda": ["13.5"], "vary": vary}))}
    assert (len(names), max(map(len, names)) <= 250) == (2, True)


def test_a_cell_outside_the_matrix_can_be_named_in_full(matrix):
    config = matrix({"cuda": ["12.9"], "suite": ["mine"], "vary": {"TYPE": ["Debug"]}})
    name = "cuda-13.5-clang-debian-14-cmake=4.1-TYPE=Release/mine"
    [cell] = choose(config, [name])
    assert (cell.id, cell.env, cell.toolchain.compiler.program) == (name, {"TYPE": "Release"}, "clang++")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"cuda": ["12.9"], "clang": ["20"]}, ["too new", "clang 19", "cuda 13.0"]),
        ({"clang": ["19.1"]}, ["major release"]),
        ({"compiler": ["clang"], "clang": ["22"]}, ["device code", '"23"']),
        ({"compiler": ["clang"], "os": ["debian-13"]}, ["clang 19", "does not have"]),
        ({"compiler": ["hipcc"]}, ["nvcc or clang"]),
        ({"compiler": ["clang"], "suite": ["cupy"]}, ["NVRTC"]),
        ({"os": ["rocky-9"]}, ["debian-13", "`image`"]),
        ({"os": ["debian-13"], "gcc": ["15"]}, ["12, 13, 14"]),
        ({"cuda": ["12.4"], "os": ["debian-13"]}, ["gcc 14", 'gcc = ["13"]']),
        ({"cuda": ["11.8"], "os": ["debian-13"]}, ["no `os`"]),
        ({"cuda": ["12.3"], "clang": ["14"]}, ["ready-made"]),
        ({"cuda": ["12.4"], "hip": ["5.7"], "compiler": ["clang"]}, ["`hip`"]),
        ({"cuda": [], "rocm": ["7.2"], "os": ["debian-13"]}, ["`cuda` or `oneapi`"]),
        ({"image": "mine", "os": ["debian-13"]}, ["ready-made", "`os`"]),
        ({"vary": {"A": []}}, ["vary.A"]),
        ({"vary": {"A": ["1", "1"]}}, ["once"]),
        ({"vary": {"A": ["1"]}, "env": {"A": "2"}}, ["both"]),
        ({"vary": {"A": ["\0"]}}, ["NUL"]),
        ({"vary": {"BUILD": ["1"]}}, ["sets BUILD itself"]),
        ({"vary": {"CUDA_VISIBLE_DEVICES": ["1"]}}, ["itself"]),
        ({"versions": {"cmake": [">=3"]}}, ["not a version"]),
        ({"versions": {"gcc": ["13"]}}, ["gcc = ["]),
        ({"vary": {name: list("abcdefghij") for name in "ABCDE"}}, ["10,000"]),
    ],
)
def test_a_bad_combination_is_refused_with_a_remedy(matrix, keys, words):
    with pytest.raises(UsageError) as refusal:
        expand(matrix({"cuda": ["13.5"], **keys}))
    assert all(word in str(refusal.value) for word in ["matrix[0]", *words]), refusal.value


def test_pairwise_covers_every_axis(matrix):
    def pairs(cells):
        values = ((cell.toolchain.version, *sorted(axes_of(cell).items())) for cell in cells)
        return {pair for each in values for pair in itertools.combinations(each, 2)}

    cells = expand(matrix(EVERYTHING))
    fewer = reduce_pairwise(cells)
    assert pairs(fewer) == pairs(cells)
    assert len(fewer) < len(cells) / 8


def test_cells_that_install_different_things_share_no_lock_entry(matrix):
    cells = expand(matrix(EVERYTHING | {"vary": {}}))
    cells += [replace(cell, packages=("git",)) for cell in cells]
    plans = [make_plan(cell.toolchain, with_row(Needs(), cell)) for cell in cells]
    assert len({plan.key for plan in plans}) == len(cells)
    for cell, plan in zip(cells, plans, strict=True):
        assert (
            plan.base
            == {"debian-13": "debian:trixie-slim", "ubuntu-24.04": "ubuntu:24.04"}[cell.toolchain.os]
        )
        assert not any(spec.startswith(("gxx", "sysroot", "clang")) for spec in plan.conda)


def test_a_rows_version_replaces_the_suites_range(matrix):
    versions = {"cmake": ["3.24"], "numpy": ["2.1"], "pip:scipy": ["1.14"]}
    [cell] = expand(matrix({"cuda": ["13.5"], "versions": versions, "packages": ["git", "pip:six"]}))
    needs = with_row(Needs(("cmake >=3.28", "ninja"), ("NumPy[test]>=1",)), cell)
    assert needs.packages == ("ninja", "git", "cmake 3.24.*")
    assert needs.pip == ("six", "numpy[test]==2.1.*", "scipy==1.14.*")


@pytest.mark.parametrize("row", [{"cuda": ["13.5"]}, {"rocm": ["7.2"]}])
def test_a_version_that_the_toolkit_would_ignore_is_refused(matrix, row):
    [cell] = expand(matrix(row | {"versions": {"libcublas-dev": ["13.0"], "libhipblas-dev": ["7.0"]}}))
    with pytest.raises(UsageError, match="one version only"):
        make_plan(cell.toolchain, with_row(Needs(), cell))


def test_ginkgos_gpu_builds_fit_in_thirty_lines(tmp_path):
    page = (CHECKOUT / "docs/axes.md").read_text().partition("## A real matrix")[2]
    text = re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]
    (tmp_path / "workbench.toml").write_text(text)
    assert len(text.splitlines()) <= 30
    assert len(expand(load_config(tmp_path / "workbench.toml"))) == 22
