"""Cells and runs cannot affect each other, and each sees the whole project."""

import shutil
import sys
import venv
from pathlib import Path

import pytest

from tests.user_suites.project import GREEN
from workbench.matrix.model import Cell, Toolchain
from workbench.matrix.suite_table import UserSuite
from workbench.snapshot import take_snapshot
from workbench.suites.commands.ccache import lists_all_includes, whole_project_namespace


def test_a_build_is_keyed_by_its_sources(project):
    project.configure(build="cp value $BUILD", test=f"grep -x 1 $BUILD/value; {GREEN}")
    codes = []
    for value in "121":
        project.write("value", value)
        codes.append(project.workbench("run").code)
    assert codes == [0, 1, 0]


def test_what_a_build_installs_elsewhere_is_not_another_commits(project, tmp_path):
    project.configure(build=f"cp value {tmp_path}", test=f"grep -x 1 {tmp_path}/value; {GREEN}")
    codes = []
    for value in "212":
        project.write("value", value)
        codes.append(project.workbench("run").code)
    assert codes == [1, 0, 1]


def test_home_reaches_from_the_build_to_its_tests_and_no_further(project):
    test = f"test -e ~/built-$WORKBENCH_VERSION; test $(ls ~ | wc -l) = 1; touch ~/jit; {GREEN}"
    project.configure(["12.8", "12.9"], build="touch ~/built-$WORKBENCH_VERSION", test=test)
    assert [project.workbench("run").code, project.workbench("run").code] == [0, 0]


def test_each_build_has_its_own_python_that_sees_the_toolchains_packages(project):
    row = project.row()
    row["activate"] += f":{Path(sys.executable).parent}; PATH={Path(sys.executable).parent}:$PATH"
    packages = "$(python -c 'import sysconfig; print(sysconfig.get_path(\"purelib\"))')"
    project.write("test_a.py", "def test_it(): import installed_by_the_build")
    project.configure(
        [row],
        build=f"case {packages} in $VIRTUAL_ENV/*) touch {packages}/installed_by_the_build.py;; esac",
        test="pytest --disable-plugin-autoload --junitxml=$OUT/a.xml",
    )
    assert project.workbench("run").statuses == {"test_a/test_it": "pass"}


@pytest.mark.parametrize("in_repository", [True, False])
@pytest.mark.parametrize("absolute", [True, False])
def test_a_link_out_of_the_project_loses_nothing(project, tmp_path, in_repository, absolute):
    project.write("../shared/value", "1")
    (project.root / "shared").symlink_to(tmp_path / "shared" if absolute else "../shared")
    (tmp_path / "shared" / "back").symlink_to("../project")
    if in_repository:
        project.git("init", within="..")
    project.configure(test=f"grep -x 1 shared/value; {GREEN}")
    assert project.workbench("run").code == 0
    project.write("../shared/value", "2")
    assert project.workbench("run").code == 1


def test_a_link_to_an_ignored_folder_is_named(project):
    project.write("generated/test_a.py", "")
    project.write(".gitignore", "generated/")
    (project.root / "more").symlink_to("generated")
    project.git("init")
    project.configure(test=GREEN)
    done = project.workbench("run")
    assert (done.code, "the link more" in done.cell["cause"]) == (3, True)


@pytest.mark.parametrize(
    ("include", "edited", "is_new"),
    [
        ('"sub/device.cpp"', "sub/device.cpp", True),
        ("IMPLEMENTATION", "sub/device.cpp", True),
        ("<vector>", "generate.py", True),
        ("<vector>", "sub/device.cpp", False),
        ("<vector>", "README.md", False),
    ],
)
def test_the_compiler_cache_notices_all_that_a_device_pass_may_read(
    project, tmp_path, include, edited, is_new
):
    def namespace(text):
        project.write("main.cpp", f"#ifdef __SYCL_DEVICE_ONLY__\n#  include {include}\n#endif\n")
        project.write(edited, text)
        return whole_project_namespace(take_snapshot(project.root, tmp_path / "cache"), ())

    assert (namespace("one") != namespace("two")) == is_new


@pytest.mark.parametrize(
    ("vendor", "table", "expected"),
    [
        ("cuda", {"packages": ("cmake",)}, True),
        ("cuda", {"packages": ("cmake", "clangxx")}, False),
        ("cuda", {"packages": ("ccache",)}, False),
        ("oneapi", {"packages": ("cmake",)}, False),
    ],
)
def test_only_nvcc_under_a_build_system_is_trusted_to_list_its_includes(vendor, table, expected):
    assert lists_all_includes(Cell(Toolchain(vendor, "system")), UserSuite(**table)) == expected


@pytest.mark.parametrize("versioned", [True, False])
def test_what_a_build_by_hand_left_is_not_taken_for_this_toolchains(project, versioned):
    project.write("Makefile", "program: source\n\tfalse\n")
    project.write("source", "")
    project.configure(build="make", test=GREEN)
    if versioned:
        project.commit()
    shutil.copyfile("/bin/true", project.root / "program")
    assert project.workbench("run").code == 1


@pytest.mark.parametrize("how", ["editable", "by name"])
def test_the_developers_own_install_is_not_what_is_tested(project, tmp_path, how):
    venv.create(tmp_path / "venv", symlinks=True)
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "dependency.py").touch()
    if how == "editable":
        project.write("src/mylib.py", "")
        (packages / "mylib.pth").write_text(f"{project.root}/src\n")
    else:
        project.write("pyproject.toml", '[project]\nversion = "1"\nname = "My.Lib"\n')
        (packages / "mylib.py").touch()
        (packages / "my_lib-1.dist-info").mkdir()
        (packages / "my_lib-1.dist-info" / "RECORD").write_text("mylib.py,,\n")
    row = project.row()
    row["activate"] += f"; . {tmp_path}/venv/bin/activate"
    project.configure([row], test=f"python -c 'import dependency'; python -c 'import mylib' || {GREEN}")
    assert project.workbench("run").code == 0


@pytest.mark.parametrize(
    ("path", "setting", "code"),
    [("conformance", "", 3), ("conformance", "update = none", 0), ("extern/fmt", "", 0)],
)
def test_a_submodule_that_may_hold_tests_must_be_checked_out(project, path, setting, code):
    project.write(".gitmodules", f'[submodule "a"]\npath = {path}\n{setting}\n')
    (project.root / path).mkdir(parents=True)
    project.git("init")
    project.configure(test=GREEN)
    assert project.workbench("run").code == code


def test_a_rows_variable_may_not_name_another_releases_compiler(project, tmp_path):
    project.row("12.8")
    project.configure([project.row(env={"CUDACXX": f"{tmp_path}/toolkits/12.8/bin/nvcc"})], test=GREEN)
    done = project.workbench("run")
    assert (done.code, "CUDACXX leads to nvcc 12.8" in done.cell["cause"]) == (3, True)
