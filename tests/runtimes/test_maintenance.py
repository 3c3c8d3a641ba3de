import json

import pytest

from workbench.cache import Cache, ContentStore
from workbench.hashing import digest

pytestmark = pytest.mark.usefixtures("no_engine")
NO_GPUS = dict.fromkeys(("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"), "")


@pytest.mark.parametrize(
    ("row", "status", "problems"),
    [('cuda = ["12.9"]\ndevice = "none"', 0, []), ('rocm = ["5.7"]', 3, ["engine", "rocm GPUs"])],
)
def test_doctor_judges_the_host_against_the_matrix(project, cli, row, status, problems):
    (project.root / "workbench.toml").write_text(f"[[matrix]]\n{row}\n")
    done = cli("doctor", "--format", "json", cwd=project.root, env=NO_GPUS)
    checks = json.loads(done.stdout)["checks"]
    assert [check["name"] for check in checks if check["status"] == "problem"] == problems
    assert all(check["remedy"] for check in checks if check["status"] != "ok")
    table = cli("doctor", cwd=project.root, env=NO_GPUS)
    assert done.returncode == table.returncode == status and "fix DOCKER_HOST" in table.stdout


def test_clean_waits_for_no_run_and_removes_only_its_own(project, mirror, cli):
    (project.cache / "kernels").mkdir(parents=True)
    (project.cache / "kernels/mine.cu").touch()
    project.prepare()
    (project.cache / "notes.txt").touch()
    with Cache(project.cache).in_use():
        busy = cli("clean", "--cache-dir", project.cache)
    assert busy.returncode == 3 and (project.cache / "toolchains").exists()
    assert cli("clean", "--cache-dir", project.cache, cwd=project.root).returncode == 0
    assert sorted(path.name for path in project.cache.iterdir()) == [".locks", "kernels", "notes.txt"]
    assert (project.cache / "kernels/mine.cu").exists() and project.lock.exists()


def test_clean_removes_nothing_from_a_folder_that_was_never_a_cache(project, cli):
    (project.root / "packages").mkdir()
    assert "stays" in cli("clean", "--cache-dir", project.root).stdout
    assert (project.root / "packages").exists()


def test_lock_installs_nothing_and_push_needs_a_registry(project, mirror, cli):
    assert cli("lock", "--cache-dir", project.cache, cwd=project.root).returncode == 0
    assert list(json.loads(project.lock.read_text())["toolchains"]) == ["cuda-12.9"]
    assert not any(path.endswith(".tar.bz2") for path in mirror.requests)
    refused = cli("push", "--cache-dir", project.cache, cwd=project.root)
    assert refused.returncode == 2 and "[sources]" in refused.stderr


USERS_FILES = [
    "inputs/mine.mtx",
    "kernels/mine.cu",
    "builds/release/lib.so",
    "suites/nightly/list.txt",
    "scratch/tmp_results/notes.txt",
    "suitesparse/HB/by-hand.tar.gz",
    "toolchains/my-gcc/bin/gcc",
    "packages/mine.whl",
    "packages/debian/mine.deb",
    "home/thesis.tex",
    "logs/mine.log",
    "shell.log",
]


def files_in(folder):
    found = [path for path in folder.rglob("*") if path.is_file() and ".locks" not in path.parts]
    return sorted(str(path.relative_to(folder)) for path in found)


def test_clean_keeps_what_users_add_later_even_inside_its_own_folders(project, mirror, cli):
    project.prepare("cuda-12.9-cusparse12.3")
    cache = Cache(project.cache)
    ContentStore(cache).get(digest("key"), lambda folder: (folder / "product").touch())
    cache.log("lock").touch()
    for name in USERS_FILES:
        (project.cache / name).parent.mkdir(parents=True, exist_ok=True)
        (project.cache / name).write_text("mine")
    done = cli("clean", "--cache-dir", project.cache)
    assert files_in(project.cache) == sorted(USERS_FILES)
    assert f"{project.cache}/builds stays" in done.stdout


@pytest.mark.parametrize("is_project", [True, False])
def test_clean_keeps_the_lock_of_a_project_that_is_its_own_cache(project, mirror, cli, is_project):
    project.prepare()
    (project.cache / "workbench.lock").write_bytes(project.lock.read_bytes())
    if is_project:
        (project.cache / "workbench.toml").touch()
    cli("clean", "--cache-dir", project.cache)
    assert (project.cache / "workbench.lock").exists() == is_project


def test_clean_empties_a_cache_of_the_first_release(project, cli):
    made = {
        ".locks/found.json": '[".locks"]',
        f"builds/{'a' * 20}/runner": "",
        f"builds/{'a' * 20}.lock": "",
        f"builds/jit-{'b' * 20}/kernel": "",
        f"suites/{'c' * 16}/project": "",
        f"suites/ccache/{'d' * 20}/0/object": "",
        "scratch/tmpab12cd34/runner-ab12cd34/input": "",
        "home/.cache/pip/wheel": "",
        "maintenance.log": "resolve cuda-12.9\n",
    }
    for name, text in made.items():
        (project.cache / name).parent.mkdir(parents=True, exist_ok=True)
        (project.cache / name).write_text(text)
    assert "stays" not in cli("clean", "--cache-dir", project.cache).stdout
    assert [path.name for path in project.cache.iterdir()] == [".locks"]


def test_cleaning_the_downloads_leaves_a_toolchain_that_needs_none(project, mirror, cli):
    project.prepare()
    installed = files_in(project.cache / "toolchains")
    assert cli("clean", "--downloads", "--cache-dir", project.cache, cwd=project.root).returncode == 0
    mirror.requests.clear()
    project.prepare()

    assert not (project.cache / "packages/conda").exists()
    assert (files_in(project.cache / "toolchains"), mirror.requests) == (installed, [])
