import pytest

from tests.user_suites.project import GREEN, benchmarks, case, junit
from workbench.reports.problems import log_path
from workbench.results.model import Run

pytestmark = pytest.mark.toolchain
RED = junit(case("fine"), case("wrong", '<failure message="2 is not 3">the whole story</failure>'))
TIMED = {"name": "sum/8", "real_time": 2.0, "time_unit": "ms"}


def test_tests_and_benchmarks_become_cases(project):
    project.configure(test=f"{RED}; exit 1", bench=benchmarks(TIMED))
    cell = project.run()
    assert [(each.name, each.status, each.seconds) for each in cell.cases] == [
        ("fine", "pass", None),
        ("wrong", "fail", None),
        ("sum/8", "pass", 0.002),
    ]
    assert (cell.status, cell.cases[1].cause) == ("fail", "2 is not 3")
    assert log_path(cell, cell.cases[1].log).read_text() == "the whole story"
    assert cell.device and cell.versions["nvcc"].startswith("12.9.")


@pytest.mark.parametrize(
    ("suite", "exit_code", "cause"),
    [
        ({"test": f"{GREEN}; echo leak found; exit 23"}, 1, "status 23"),
        ({"test": f"{GREEN}; false | cat"}, 1, "status 1"),
        ({"test": f"false\n{GREEN}"}, 1, "status 1"),
        ({"test": f"{GREEN}; sleep 60", "timeout": 1}, 1, "timed out after 1 s"),
        ({"test": "echo '<testsuite>' > $OUT/a.xml; kill -SEGV $$"}, 1, "status 139"),
        ({"test": "true"}, 3, "reported nothing"),
        ({"test": junit()}, 3, "reported nothing"),
        ({"test": "echo '<testsuite>' > $OUT/a.xml"}, 3, "not readable XML"),
        ({"test": f"{GREEN}; mv $OUT/junit.xml $BUILD; ln -s $BUILD/junit.xml $OUT"}, 3, "reported nothing"),
        ({"test": junit(case("t", "<skipped/>")), "bench": benchmarks(TIMED)}, 3, "skipped all"),
        ({"test": GREEN, "bench": "true"}, 3, "reported nothing"),
        ({"test": GREEN, "bench": "echo '{' > $OUT/b.json"}, 3, "$OUT/b.json is not"),
        ({"test": GREEN, "bench": benchmarks(TIMED | {"real_time": "fast"})}, 3, "no result"),
        ({"bench": f"{benchmarks(TIMED)}; exit 1"}, 1, "status 1"),
        ({"build": "echo 'a.cu(3): error: no'; false", "test": GREEN}, 1, "a.cu:3: no"),
        ({"build": "sleep 60", "test": GREEN, "timeout": 1}, 1, "`build` timed out"),
        ({"build": "true"}, 3, "no `test` or `bench`"),
    ],
)
def test_never_green_without_evidence(project, suite, exit_code, cause):
    project.configure(**suite)
    cell = project.run()
    assert (Run(cells=(cell,)).exit_code, cause in cell.cause) == (exit_code, True), cell.cause


def test_compile_only_needs_something_to_compile(project):
    project.configure([{"device": "none"}], test=GREEN)
    assert project.run().status == "missing"


@pytest.mark.parametrize(("ending", "status"), [("exit 1", "pass"), ("kill -SEGV $$", "error")])
def test_an_expected_failure_excuses_its_exit_status_but_no_crash(project, ending, status):
    expect = {"cases": "wrong", "xfail": "cuda >= 12.9", "reason": "known"}
    project.configure(expect=[expect], test=f"{RED}; {ending}")
    assert project.run().status == status


def test_no_filter_hides_a_failed_command(project):
    project.configure(test=f"{GREEN}; exit 1")
    assert project.run(cases=("fine",)).status == "error"


def test_results_of_an_earlier_run_do_not_count(project, tmp_path):
    project.configure(test=f"test -e '{tmp_path}/ran' || {GREEN}; touch '{tmp_path}/ran'")
    assert [project.run().status, project.run().status] == ["pass", "missing"]


def test_a_gpu_cell_that_finds_no_gpu_from_the_inside_is_no_verdict(project, monkeypatch):
    monkeypatch.setattr("workbench.execution.devices.usable_gpus", lambda *_: [])
    project.configure([{"device": "gpu"}], test=GREEN)
    cell = project.run()
    assert (cell.status, cell.cases) == ("missing", ())
    assert "finds no gpu from the inside" in cell.cause
