"""`exit_code_tests`: a zero counts only if it is the word of the program that did the testing."""

import pytest
import tomli_w

from workbench.errors import UsageError
from workbench.matrix.config import parse_config
from workbench.suites.commands.exit_code import judge


def parse(command):
    return parse_config(tomli_w.dumps({"suite": {"mine": {"exit_code_tests": {"a": command}}}}), "file")


@pytest.fixture
def program(project):
    project.write("check.py", "#!/usr/bin/env python3\nimport sys\nsys.exit(int(sys.argv[1]))")
    (project.root / "check.py").chmod(0o755)
    return "./check.py"


def test_each_entry_is_a_case_and_all_of_them_run(project, program):
    project.configure(exit_code_tests={"bad": f"{program} 1", "good": f"{program} 0"})
    done = project.workbench("run")
    assert (done.code, done.statuses) == (1, {"bad": "fail", "good": "pass"})


def test_only_the_config_makes_an_exit_code_evidence(project, program):
    project.configure(test=f"{program} 0")
    done = project.workbench("run")
    assert (done.code, "exit_code_tests" in done.cell["cause"]) == (3, True)


def test_a_compile_only_row_passes_no_test(project, program):
    tests = {"good": f"{program} 0"}
    project.configure([project.row(device="none")], build="cp /bin/true $BUILD", exit_code_tests=tests)
    assert project.workbench("run").statuses == {"build": "built"}


@pytest.mark.parametrize(("status", "code"), [(1, 0), (127, 1), (139, 1)])
def test_an_xfail_excuses_neither_a_crash_nor_a_missing_program(project, program, status, code):
    expect = [{"cases": "bad", "xfail": "true", "reason": "known"}]
    project.configure(expect=expect, exit_code_tests={"bad": f"{program} {status}", "good": f"{program} 0"})
    assert project.workbench("run").code == code


def test_a_gate_blocks_on_a_program_that_begins_to_fail(project, program):
    rows = [project.row("12.8", env={"STATUS": "0"}), project.row("12.9", env={"STATUS": "1"})]
    project.configure(rows, exit_code_tests={"a": f"{program} $STATUS"})
    done = project.workbench("gate", "cuda-12.8", "cuda-12.9")
    assert (done.code, done.verdicts) == (1, {"a": "broken"})


@pytest.mark.parametrize(
    "command",
    [
        *("./a || true", "./a; ./b", "./a\n./b", "./a | tee log", "./a &", "! ./a", "./a && ./b", "(./a)"),
        *("echo $(./a)", './b "$(./a)"', './b "`./a`"', "cd $(./a) && ./b", "cd a; ./b", "cd a|b && ./c"),
        *("bash -c './a || true'", "mpirun -n 2 sh -ec ./a", "bash -o pipefail -c a", "bash <a", "eval a"),
        *("", "true", "/bin/true", ":", "A=1", "$PROGRAM", '"$PROGRAM"', "env", "time", "# ./a", "cd a"),
        *("make check >/dev/null", "ctest --test-dir $BUILD", "python -m pytest", "setsid ./a", "./a '"),
        *("$BUILD/test_*", "python tests/*.py", "mpirun -n $N ./t_?", "python3 $SCRIPT", "make -s check"),
        *("find . -exec '{}' ';'", "cuda-gdb -batch -ex run ./a"),
    ],
)
def test_a_line_that_could_hide_a_failure_is_refused(command):
    with pytest.raises(UsageError, match=r"\[suite.mine\] exit_code_tests.a "):
        parse(command)


@pytest.mark.parametrize(
    "command",
    [
        "$BUILD/stream --size 1024",
        "cd \"$BUILD/my tests\" && A=1 timeout 60 mpirun -n 2 ./a --only 'x|y;z' < input",
        "make check ARCH=${WORKBENCH_ARCH#sm_}\n",
        "bash tests/run.sh",
        "mpirun -n $RANKS python -u solve.py data/*.mtx",
        "mpirun $FLAGS --host $HOST $BUILD/a",
        "make -C tests check",
    ],
)
def test_one_program_is_accepted(command):
    assert parse(command).suite["mine"].exit_code_tests == {"a": command}


@pytest.mark.parametrize(
    ("command", "text", "status", "output", "counts"),
    [
        ("./run.sh", "set -e\n./a\ncd b && ./b\necho done", 0, "", True),
        ("./run.sh", "./a || exit 1\n./b", 0, "", True),
        ("./run.sh", "./a\n./b", 0, "", False),
        ("./run.sh", "./a || bad=1\n./b || bad=1\nexit ${bad:-0}", 0, "", True),
        ("./run.sh", "./a || bad=1\necho $bad", 0, "", False),
        ("./run.sh", "./a\necho $?", 0, "", False),
        ("./run.sh", "said=$(./a)\n./b", 0, "", False),
        ("./run.sh", "set -e\necho $(./a)", 0, "", False),
        ("./run.sh", "[ -x a ] && ./a\n./b", 0, "", False),
        ("timeout 60 make check", "check:\n\t$(MAKE) inner\ninner:\n\t./a; ./b", 0, "", False),
        ("./run.sh", "./a\necho done", 0, "", False),
        ("./run.sh", "set -e\n./a || true\n./b", 0, "", False),
        ("./run.sh", "set -e\n./a || echo failed", 0, "", False),
        ("./run.sh", "set -e\n./a && echo fine\n./b", 0, "", False),
        ("./run.sh", "set -e\n./a | tee log", 0, "", False),
        ("./run.sh", "set -eo pipefail\n./a 2>&1 | tee log", 0, "", True),
        ("./run.sh", "set -e\n./a &\nwait", 0, "", False),
        ("./run.sh", "set -e\nif ./a; then echo fine; fi", 0, "", False),
        ("./run.sh", "set -e\n./a\n./b", 1, "", False),
        ("make check", "check: a b\n\t@./a\n\t./b\n\nother:\n\ta; b", 0, "", True),
        ("make check", "check:\n\tfor t in a b; do ./$$t; done", 0, "", False),
        ("make check", "check: quick\nquick:\n\t./a || true", 0, "", False),
        ("./run.sh", "#set -e\n./a\n./b", 0, "", False),
        ("./run.sh", "set -e\n# set -o pipefail\n./a | cat", 0, "", False),
        ("./run.sh", "./a || bad=1\n# exit $bad\necho", 0, "", False),
        ("./run.sh", "./a\nset -e\n./b", 0, "", False),
        ("./run.sh", ". env\nf() {\n./a\n}\nset -e\nf\n./b", 0, "", True),
        ("./run.sh", "#!/bin/sh -e\n./a\n./b", 0, "", True),
        ("sh ./run.sh", "#!/bin/sh -e\n./a\n./b", 0, "", False),
        ("sh -e ./run.sh", "./a\n./b", 0, "", True),
        ("make -i check", "check:\n\t./a", 0, "", False),
        ("make check", ".SILENT:\ncheck:\n\t-./a", 0, "", False),
        ("make check", ".SILENT:\ncheck:\n\t-rm x\n\t./a", 0, "", True),
        ("make check", ".ONESHELL:\ncheck:\n\t./a\n\t./b", 0, "", False),
        ("make check", ".ONESHELL:\n.SHELLFLAGS := -ec\ncheck:\n\t./a\n\t./b", 0, "", True),
        ("make -f other.mk", "check:\n\t./a; ./b", 0, "", False),
        ("make test", "", 0, "The following tests did not run:\n\t1 - a (Skipped)", False),
        ("make check", "", 0, "# PASS:  0\n# SKIP:  3", False),
        ("make check", "", 0, "# PASS:  0\n# PASS:  2", True),
        ("compute-sanitizer ./a", "", 0, "========= ERROR SUMMARY: 3 errors", False),
        ("compute-sanitizer ./a", "", 0, "========= ERROR SUMMARY: 0 errors", True),
        ("valgrind ./a", "", 0, "==7== ERROR SUMMARY: 1 errors from 1 contexts", False),
        ("./a", "", 0, "a.c:3:5: runtime error: signed integer overflow", False),
        ("python3 -u t.py", "def test_a():\n    assert False", 0, "", False),
        ("python3 t.py", "def test_a():\n    pass\ntest_a()", 0, "", True),
        ("make -n check", "check:\n\t./a", 0, "", False),
        ("make check", "", 0, "make: [Makefile:2: check] Error 1 (ignored)", False),
        ("make check", "", 0, "make: Nothing to be done for 'check'.", False),
        ("./a", "", 0, "Ran 2 tests in 0.1s\n\nOK (skipped=2)", False),
        ("./a", "", 0, "test cases: 2 | 1 passed | 1 failed", False),
        ("./a", "", 0, "[==========] Running 2 tests from 1 suite\n[ RUN      ] A.b", False),
        ("./a", "", 1, "==1==ERROR: AddressSanitizer: SEGV on unknown address", False),
    ],
)
def test_an_exit_code_that_is_not_the_whole_truth(tmp_path, command, text, status, output, counts):
    file = command.split()[-1]
    (tmp_path / (file if file.endswith((".sh", ".mk", ".py")) else "Makefile")).write_text(text)
    (tmp_path / "log").write_text(output)
    case, trouble = judge("a", command, status, tmp_path / "log", tmp_path)
    assert (case.status == "pass", trouble is None) == (counts, counts)
