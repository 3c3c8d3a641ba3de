import json
import subprocess
import sys

from workbench.sessions import _for_report


def test_a_mistyped_key_exits_2_and_is_named(cli, tmp_path):
    (tmp_path / "workbench.toml").write_text('[[matrix]]\ncuda = ["12.9"]\nsiute = ["sparse"]')
    for command in ("list", "build", "run"):
        done = cli(command)
        assert (done.returncode, done.stdout) == (2, "")
        assert "`siute`" in done.stderr


def test_the_starter_config_lists_the_default_cells(cli):
    without = json.loads(cli("list", "--format", "json").stdout)
    assert cli("init").returncode == 0
    assert json.loads(cli("list", "--format", "json").stdout) == without
    assert without["cells"]


def test_the_starter_config_builds_a_cmake_project_with_its_own_vendor(cli, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text("project(lib LANGUAGES CXX HIP)  # SHIPS")
    assert cli("init").returncode == 0
    listed = cli("list", "--format", "json", env={"ROCR_VISIBLE_DEVICES": ""})
    cells = json.loads(listed.stdout)["cells"]
    assert [(cell["id"][:4], cell["suite"]) for cell in cells] == [("rocm", "project")] * 2


def test_selecting_nothing_exits_3(cli):
    assert cli("run", "nothing-*").returncode == 3
    for command in ("run", "list"):
        assert cli(command, "--cases", "spmv/*", "--cases", "nothing/*").returncode == 3


def test_a_gpu_cell_with_no_gpu_exits_3_and_downloads_nothing(cli, tmp_path):
    (tmp_path / "workbench.toml").write_text('[[matrix]]\ncuda = ["12.9"]')
    done = cli("run", "--format", "json", "--cache-dir", "cache", env={"CUDA_VISIBLE_DEVICES": ""})
    assert done.returncode == 3
    [cell] = json.loads(done.stdout)["cells"]
    assert (cell["status"], "GPU" in cell["cause"]) == ("missing", True)
    assert not (tmp_path / "workbench.lock").exists()


def test_help_imports_nothing_heavy():
    heavy = "{'numpy', 'scipy', 'docker', 'rattler', 'jinja2', 'nox'}"
    script = f"import sys, workbench.cli.app; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_report_session_takes_only_its_own_arguments():
    words = ["--runtime", "local", "--format", "markdown", "--device=cpu", "--cases", "spmv/*"]
    assert _for_report(words) == ["--format", "markdown", "--device=cpu"]


def test_two_lines_give_another_project_the_sessions(tmp_path):
    (tmp_path / "workbench.toml").write_text('[[matrix]]\ncuda = ["12.8", "12.9"]')
    (tmp_path / "noxfile.py").write_text("from workbench.sessions import add_sessions\nadd_sessions()\n")

    def nox(*arguments):
        return subprocess.run(
            [sys.executable, "-m", "nox", *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    listed = nox("-l").stdout
    for session in ("images(cuda-12.8/sparse)", "matrix(cuda-12.9/sparse)", "report", "gate", "branches"):
        assert f" {session} " in listed
    assert nox("-s", "report").returncode != 0
