"""A user's commands pass only if all their tests really ran."""

import pytest

from tests.user_suites.project import GREEN, benchmarks, case, junit
from tests.verdicts.conftest import PYTEST

KNOWN = [{"cases": "*known*", "xfail": "true", "reason": "reported"}]
RED = junit(case("fine"), case("known", "<failure/>"))
A = f"{PYTEST} test_a.py --junitxml=$OUT/a.xml"
B = f"{PYTEST} test_b.py --junitxml=$OUT/b.xml"
CTEST = "ctest --output-junit $OUT/c.xml"


@pytest.fixture(autouse=True)
def tests(project):
    project.write("test_a.py", "def test_known(): assert 0\ndef test_fine(): pass\n")
    project.write("test_b.py", "def test_other(): pass\n")
    project.write("CTestTestfile.cmake", "add_test(known false)\nadd_test(later true)\n")
    project.write("one.sh", f"set -e\ncd .  # a comment\n{A}\n")
    project.write("two.sh", f"set -e\n{A}\n{B}\n")
    project.write("careless.sh", f"{PYTEST} absent.py\n{B}\n")
    project.write("Makefile", f"test:\n\t{RED.replace('$', '$$')}; false\n")


@pytest.mark.parametrize(
    "test",
    [
        A,
        [A, B],
        f"export X=1  # a comment\ncd . && {A} 2>&1 | tee log",
        f"trap 'rm -f x' EXIT; (cd . && {A})",
        f"{B} && {A}",
        f"{A} || status=$?\n{B} || status=$?\nexit ${{status-0}}",
        "sh one.sh",
        ["make test"],
        CTEST,
        f"if [ $WORKBENCH_VENDOR = cuda ]; then {A}; else {B}; fi",
        f"case $WORKBENCH_VENDOR in cuda) {A};; *) {B};; esac",
        f"cmp test_a.py test_b.py || true; {A}",
        f"{RED}; exit 1",
    ],
)
def test_an_expected_failure_excuses_its_own_exit(project, test):
    project.configure(expect=KNOWN, test=test)
    done = project.workbench("run")
    assert (done.code, done.cell["cause"]) == (0, None)


@pytest.mark.parametrize(
    ("test", "cause"),
    [
        (f"{A}\n{B}", "never ran"),
        (f"{A} && {B}; echo done", "never ran"),
        (f"{A} || exit 1; {B}", "never ran"),
        (f"if {A}; then {B}; fi", "never ran"),
        (f"for name in a b; do {PYTEST} test_$name.py --junitxml=$OUT/$name.xml; done", "loop ended"),
        (
            f"for name in a b; do {PYTEST} test_$name.py --junitxml=$OUT/$name.xml || break; done",
            "loop ended",
        ),
        (f"{A} -x", "stopping after 1 failures"),
        (f"{A} -x >/dev/null", "first failure"),
        (f"{A} --color=yes -k 'not x' $(echo -x)", "stopping after 1 failures"),
        (f"if true; then {A}; else true; fi; {B}", "never ran"),
        ("sh careless.sh", "ignores how"),
        (f"{CTEST} --stop-on-failure", "stopped after 1 of 2"),
        (f"{PYTEST} absent.py || status=$?; {A} || status=$?; exit $status", "status 4"),
        (f"{A} || true; {B.replace('b.xml', 'a.xml')}", "only 1 of their reports"),
        (f"{A} || true; cmp test_a.py test_b.py", "no report accounts"),
        (f"{RED}; cmp test_a.py test_b.py", "not the program that reported"),
        (f"{RED}; exit 23", "status 23"),
        ("sh two.sh", "does not show"),
        (["bash two.sh"], "does not show"),
        ([f"sh -c '{A} && {B}'"], "does not show"),
        ("make test", "does not show"),
        ([A, "true"], "command 2 reported nothing"),
    ],
)
def test_an_expected_failure_hides_nothing_that_did_not_run(project, test, cause):
    project.configure(expect=KNOWN, test=test)
    done = project.workbench("run")
    assert (done.code, cause in done.cell["cause"]) == (3, True), done.cell["cause"]


@pytest.mark.parametrize(
    "first", ["sh -c 'kill -SEGV $$'", "timeout 0.1 sleep 9", "bash crash.sh", "sh crash.sh"]
)
def test_a_crash_is_not_lost_behind_a_later_command(project, first):
    project.write("crash.sh", "sh -c 'kill -SEGV $$'\ntrue\n")
    project.configure(expect=KNOWN, test=f"{first} || status=$?\n{RED}; exit 1")
    assert project.workbench("run").cell["status"] == "error"


@pytest.mark.parametrize(
    "source",
    [
        "def test_a(): pass\ndef test_b(): pytest.exit('no GPU', returncode=0)\ndef test_c(): assert 0",
        "@pytest.mark.xfail(run=False)\ndef test_a(): pass",
        "def test_a(): pytest.xfail('no GPU')",
        "@pytest.fixture\ndef gpu(): raise OSError\ndef test_known(gpu): pass",
        "import absent",
    ],
)
@pytest.mark.parametrize("output", ["", ">/dev/null"])
def test_a_case_that_was_never_executed_is_no_evidence(project, source, output):
    project.write("test_known.py" if "absent" in source else "test_a.py", f"import pytest\n{source}")
    expect = [{"cases": "*test_known", "xfail": "true", "reason": "reported"}]
    project.configure(expect=expect, test=f"{PYTEST} test_[ak]*.py --junitxml=$OUT/a.xml {output}")
    assert project.workbench("run").code == 3


def test_every_entry_runs_whatever_became_of_the_others(project):
    project.configure(test=["exit 7", GREEN], bench=[benchmarks({"name": "sum", "real_time": 1})])
    done = project.workbench("run")
    assert (done.code, done.statuses) == (1, {"fine": "pass", "sum": "pass"})


def test_one_name_in_two_entries_is_two_cases_and_one_glob(project):
    project.configure(test=[GREEN, junit(case("fine", "<failure/>"))])
    done = project.workbench("run", "--cases", "fine")
    assert (done.code, done.statuses) == (1, {"fine": "pass", "fine (command 2)": "fail"})


def test_older_ctests_crashes_are_told_from_its_failures(project):
    project.write("CTestTestfile.cmake", 'add_test(known sh -c "kill -SEGV $$")\nadd_test(wrong false)\n')
    project.configure(test=CTEST)
    done = project.workbench("run")
    assert (done.statuses, done.cell["cases"][0]["cause"]) == (
        {"known": "error", "wrong": "fail"},
        "SEGFAULT",
    )


def test_catch2s_mayfail_is_an_expected_failure(project):
    may_fail = '<skipped message="TEST_CASE tagged with !mayfail"/><failure message="1==2"/>'
    project.configure(test=junit(case("may", may_fail)))
    done = project.workbench("run")
    assert (done.code, done.statuses) == (0, {"may": "xfail"})


@pytest.mark.parametrize("counter", ["states", "stats", "skipped"])
def test_a_benchmarks_counter_may_have_any_name(project, counter):
    project.configure(bench=benchmarks({"name": "sum", "real_time": 1, counter: 3.0}))
    assert project.workbench("run").statuses == {"sum": "pass"}


@pytest.mark.parametrize(
    ("said", "code"),
    [
        ("g++: fatal error: Killed signal terminated program cc1plus", 3),
        ("nvcc error   : 'cicc' died due to signal 9 (Kill signal)", 3),
        ("clang++: error: unable to execute command: Killed", 3),
        ("make[2]: *** [a.o] Error 137", 3),
        ("cc1plus: out of memory allocating 65536 bytes", 3),
        ("a.o: No space left on device", 3),
        ('a.cu(3): error: expected a ";"\n  puts("Killed: out of memory")', 1),
    ],
)
def test_a_build_that_lacked_memory_or_disk_has_no_verdict(project, said, code):
    project.write("said", said)
    project.configure(build="cat said; false", test=GREEN)
    assert project.workbench("run").code == code


def test_a_projects_own_setting_does_not_stop_pytest_early(project):
    project.write("pytest.ini", "[pytest]\naddopts = --maxfail=1")
    project.configure(expect=KNOWN, test=f"{A} >/dev/null")
    assert project.workbench("run").statuses == {"test_a/test_known": "xfail", "test_a/test_fine": "pass"}


def test_a_crashed_worker_is_not_an_expected_failure(project):
    crashed = """<failure message="worker 'gw0' crashed while running 'a.py::known'"/>"""
    project.configure(expect=KNOWN, test=f"{junit(case('fine'), case('known', crashed))}; exit 1")
    assert project.workbench("run").code == 1


def test_catch2s_unnamed_failure_is_not_excused_by_a_named_one(project):
    suite = f'<testsuite hostname="tbd" failures="2">{case("known", "<failure/>")}</testsuite>'
    project.configure(expect=KNOWN, test=junit(suite))
    assert project.workbench("run").code == 3
