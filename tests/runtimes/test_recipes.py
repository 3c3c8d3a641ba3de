from dataclasses import replace

import msgspec
import pytest

from tests.runtimes.helpers import toolchain
from workbench.errors import UsageError
from workbench.matrix.config import load_config
from workbench.runtimes.interface import Needs
from workbench.runtimes.recipes import make_plan


def test_every_release_with_a_recipe_has_a_plan():
    for release in load_config().catalog.release:
        if release.recipe:
            plan = make_plan(toolchain(f"{release.vendor}-{release.version}"), Needs())
            assert plan.base and plan.versions and not any("{" in spec for spec in plan.request)


def test_a_suites_packages_come_from_where_its_toolchain_does():
    needs = Needs(packages=("cmake >=3.28", "libcublas-dev", "libhipblas-dev", "apt:git"))
    old = make_plan(toolchain("cuda-11.8"), needs)
    assert "libcublas-dev" not in old.conda and "libcublas*" not in old.debian_skip and "git" in old.debian
    assert "libcublas-dev" in make_plan(toolchain("cuda-12.9"), needs).conda
    rocm = make_plan(toolchain("rocm-5.7"), needs)
    assert "libhipblas-dev" in rocm.debian and "cmake >=3.28" in rocm.conda


def test_a_suite_may_choose_its_python():
    plan = make_plan(toolchain("cuda-12.9"), Needs(packages=("python=3.11",), pip=("numpy",)))
    assert [spec for spec in plan.conda if spec.startswith("python")] == ["python=3.11"]


@pytest.mark.parametrize(
    "needs",
    [
        Needs(packages=("a; rm b",)),
        Needs(packages=("other::a",)),
        Needs(pip=("-e .",)),
        Needs(pip=("a\n--pre",)),
    ],
)
def test_only_names_and_versions_are_packages(needs):
    with pytest.raises(UsageError, match="not a name"):
        make_plan(toolchain("cuda-12.9"), needs)


def test_what_cannot_be_planned_is_explained():
    with pytest.raises(UsageError, match="CuPy publishes no wheel"):
        make_plan(toolchain("rocm-5.7"), Needs(cupy=True))
    rocm = toolchain("rocm-5.7")
    for change, message in (({"pins": {}}, "needs `suite`"), ({"recipe": "../catalog"}, "has no recipe")):
        with pytest.raises(UsageError, match=message):
            make_plan(replace(rocm, release=msgspec.structs.replace(rocm.release, **change)), Needs())


def test_a_projects_own_build_keeps_link_time_optimisation():
    assert "libexec/gcc/*/lto1" in make_plan(toolchain("cuda-12.9"), Needs()).trim
    assert "libexec/gcc/*/lto1" not in make_plan(toolchain("cuda-12.9"), Needs(untrimmed=True)).trim
