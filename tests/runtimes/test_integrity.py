"""A shared prefix stays as it was installed, whatever commands do to it."""

import shutil
from pathlib import Path

import pytest

from tests.runtimes.helpers import eventually
from workbench.errors import Unavailable
from workbench.runtimes import process
from workbench.runtimes.interface import Needs

pytestmark = pytest.mark.usefixtures("mirror")
TOOLCHAIN = "cuda-12.9-cusparse12.3"
CONDAS, WHEELS = "targets/x86_64-linux/include/cuda.h", "nvidia/cusparse/include/cusparse.h"
SHOW = f"cd $WORKBENCH_PREFIX; cat {CONDAS} {WHEELS}; ls -R"
OVERWRITE = "printf XX | dd conv=notrunc status=none of="
CHANGES = {
    "lib/mine.so": "mkdir -p lib; echo mine > lib/mine.so",
    "mine": "ln -s /usr mine",
    "bin/nvcc": "rm bin/nvcc",
    CONDAS: f"{OVERWRITE}{CONDAS}",
    WHEELS: f"touch -r {WHEELS} $TMPDIR/time; {OVERWRITE}{WHEELS}; touch -r $TMPDIR/time {WHEELS}",
}


def as_of_the_first_release(environment):
    """It kept only the sizes."""
    (environment.prefix.path / ".workbench-record").unlink()


@pytest.mark.parametrize("file", CHANGES)
def test_a_users_command_that_changes_the_prefix_has_no_verdict(project, file):
    environment = project.prepare(TOOLCHAIN)
    intact = project.sh(environment, SHOW)
    with pytest.raises(Unavailable, match=rf"{file} was .*\$BUILD"):
        project.sh(environment, f"cd $WORKBENCH_PREFIX; {CHANGES[file]}", untrusted=True)
    assert project.sh(environment, SHOW) == intact


def test_so_has_one_that_then_times_out(project):
    script = "touch $WORKBENCH_PREFIX/mine started; sleep 300"
    running = project.prepare().start(project.command(script, untrusted=True), project.log)
    eventually((project.root / "started").exists)
    with pytest.raises(Unavailable, match="mine was added"):
        process.finish(running, 0)
    running.close()


def test_so_has_one_during_which_another_cell_changed_and_repaired_it(project):
    environment = project.prepare()
    waiting = project.command("until [ -e go ]; do sleep 0.01; done", untrusted=True)
    running = environment.start(waiting, project.log)
    project.sh(environment, "touch $WORKBENCH_PREFIX/mine")
    project.prepare()
    (project.root / "go").touch()
    with pytest.raises(Unavailable, match="changed and repaired"):
        process.finish(running, 60)


def test_a_write_does_not_reach_a_later_install_through_the_package_cache(project):
    project.sh(project.prepare(TOOLCHAIN), f"cd $WORKBENCH_PREFIX; {CHANGES[CONDAS]}; {CHANGES[WHEELS]}")
    other = project.prepare(TOOLCHAIN, needs=Needs(packages=("extra",)))
    assert project.sh(other, SHOW).startswith("// cuda\n// the wheel's\n")


def test_bytecode_new_links_and_a_copy_of_the_cache_are_no_change(project):
    environment = project.prepare(TOOLCHAIN)
    script = f"cd $WORKBENCH_PREFIX; mkdir __pycache__; touch __pycache__/a.pyc; ln {CONDAS} $OUT/link"
    project.sh(environment, script, env={"OUT": str(project.cache)}, untrusted=True)
    project.cache.rename(project.root / "saved")
    shutil.copytree(project.root / "saved", project.cache, symlinks=True, copy_function=shutil.copy)
    assert (project.prepare(TOOLCHAIN).prefix.path / "__pycache__/a.pyc").exists()


@pytest.mark.parametrize("file", ["lib/mine.so", "mine", CONDAS])
def test_a_polluted_prefix_of_the_first_release_is_repaired(project, file):
    environment = project.prepare(TOOLCHAIN)
    intact = project.sh(environment, SHOW)
    as_of_the_first_release(environment)
    project.sh(environment, f"cd $WORKBENCH_PREFIX; {CHANGES[file]}")
    assert project.sh(project.prepare(TOOLCHAIN), SHOW) == intact


def test_a_sound_prefix_of_the_first_release_is_kept(project):
    environment = project.prepare(TOOLCHAIN)
    as_of_the_first_release(environment)
    folder = Path(environment.prefix.path).stat().st_ino
    assert project.prepare(TOOLCHAIN).prefix.path.stat().st_ino == folder
