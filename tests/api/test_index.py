"""The index against the catalog and the rules of `branches`, which were written apart from it."""

import re

import pytest

from tools.index_api.catalog import filled
from tools.index_api.libraries import LIBRARIES as SPECS
from workbench.api_index import ABSENT, read_index
from workbench.branches.configurations import triple
from workbench.branches.version_macros import MACROS
from workbench.paths import IMAGES

LIBRARIES = read_index().libraries


def test_it_is_small_and_whole():
    assert sum(file.stat().st_size for file in (IMAGES / "api").iterdir()) < 2_000_000
    groups = [(library, group) for library in LIBRARIES for group in library.groups]
    assert sum(len(group.names) for _, group in groups) == len(read_index().names)
    assert all(len(group.states) == len(library.releases) for library, group in groups)


def test_it_holds_only_the_names_that_the_generator_calls_public():
    public = {spec.name: spec.names for specs in SPECS.values() for spec in specs}
    for name, (library, group) in read_index().names.items():
        if group.kind != "header" and "::" not in name:
            assert re.fullmatch(public[library.name], name), name


def test_the_catalog_has_the_versions_that_the_headers_declare():
    catalog = (IMAGES / "catalog.toml").read_text()
    assert filled(catalog, LIBRARIES) == catalog
    assert filled(catalog.replace(', cublas = "12.9.1"', ""), LIBRARIES).count('cublas = "12.9.1"') == 1


@pytest.mark.parametrize("library", LIBRARIES, ids=lambda library: library.name)
def test_branches_allows_the_value_that_each_header_gives_a_macro(checkout, library):
    project = checkout.project()
    toolkits = {(toolkit.platform, toolkit.versions.first): toolkit for toolkit in project.universe.toolkits}
    for column, release in enumerate(library.releases):
        toolkit = toolkits[library.vendor, triple(release)]
        assert toolkit.listed
        for macro in library.version_macros.keys() & MACROS.keys():
            value = library.version_macros[macro][column]
            spans = [span for span, mask in project.values(macro).items() if mask & toolkit.mask]
            assert len(spans) == (value is not None), (macro, release)
            assert all(low <= value <= high for low, high in spans), (macro, release)


@pytest.mark.parametrize(
    "name",
    [
        "__half",
        "__nv_bfloat16",
        "cudaMalloc",
        "thrust::tuple",
        "cub::DeviceRadixSort::SortKeys",
        "hipsparseCreate",
    ],
)
def test_a_header_that_parses_badly_would_lose_these(name):
    assert ABSENT not in read_index().find(name).group.states


def test_a_name_that_goes_and_comes_back_was_seen_to_do_so_in_the_headers():
    groups = [group for library in LIBRARIES for group in library.groups]
    found = {name for group in groups if ABSENT in group.states.strip(ABSENT) for name in group.names}
    assert found == {"cudaTextureDesc::seamlessCubemap", "cufftXtSetJITCallback"}
