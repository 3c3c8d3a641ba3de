"""A user's command counts only if all of its test programs ran to their end. The shell is the real bash."""

import json
import os
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from workbench.build.product import Product
from workbench.errors import CellError, Unavailable
from workbench.matrix.suite_table import UserSuite
from workbench.suites.commands.session import CommandSession
from workbench.suites.interface import Site

PROGRAM = """#!/bin/sh
# NAME OUTCOME [STATUS]
echo "$1" >> "$HOME/ran"
case $2 in
  pass) body= status=0 ;;
  fail) body='<failure/>' status=1 ;;
  skip) body='<skipped/>' status=0 ;;
  crash) exit 139 ;;
  lost) exit 1 ;;
  mute) exit 0 ;;
esac
echo "<testsuite><testcase name='$1'>$body</testcase></testsuite>" > "$OUT/$1.xml"
case $3 in [0-9]*) exit "$3" ;; esac
exit $status
"""
FAILS, PASSES = "pytest a fail", "pytest b pass"


class Host:
    """Starts a command as it is, with the stand-in test programs on PATH."""

    def __init__(self, folder):
        self.folder, self.commands, self.seconds = folder, [], 0
        for name in ("pytest", "ctest", "unit"):
            (folder / name).write_text(PROGRAM)
            (folder / name).chmod(0o755)

    def start(self, command, log):
        self.commands.append(command)
        env = {**command.env, "PATH": f"{self.folder}:{os.environ['PATH']}"}
        with log.open("ab") as output:
            status = subprocess.call(
                command.argv, cwd=command.cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        return SimpleNamespace(
            wait=lambda limit: None if limit and self.seconds > limit else status, close=lambda: None
        )

    def session(self, files=None, env=None, **table):
        self.root = Path(tempfile.mkdtemp(dir=self.folder))
        for name in ("work/src", "work/home", "scratch", "logs"):
            (self.root / name).mkdir(parents=True)
        for name, text in (files or {}).items():
            (self.root / "work/src" / name).write_text(text)
            (self.root / "work/src" / name).chmod(0o755)
        product = Product(self.root / "work", "built", env=env or {})
        site = Site(None, self, product, ("a GPU",), self.root / "scratch", self.root / "logs")
        return closing(CommandSession("mine", UserSuite(**table), site, None))

    def check(self, test=None, names=None, **keys):
        with self.session(test=test, **keys) as session:
            return {case.name: case.status for case in session.check(names)}

    @property
    def ran(self):
        return (self.root / "work/home/ran").read_text().split()


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return Host(tmp_path_factory.mktemp("host"))


@pytest.mark.parametrize(
    "script",
    [
        FAILS,
        f"{PASSES}; {FAILS}",
        f"mkdir -p x; cd x; {FAILS}",
        f"{FAILS} | cat",
        f"{FAILS} || true; {PASSES}",
        f"{FAILS} || s=$?; {PASSES} || s=$?; exit $s",
        f"{FAILS} || s=$?; pytest b fail || s=$?; exit $s",
        f"cat nothing || true; {FAILS}",
        f"cat nothing || :; {FAILS}",
        f"grep -q x /dev/null || echo no; {FAILS}",
        f"if true; then {FAILS}; else {PASSES}; fi",
        f"if true; then {FAILS}; elif true; then {PASSES}; fi",
        f"case x in x) {FAILS};; y) {PASSES};; esac",
        f"sh -c '{FAILS}'",
        "ctest a fail 8",
        "unit a fail 42",
        "unit a fail 3 --reporter junit",
    ],
)
def test_a_reported_failure_explains_the_exit_of_a_script_that_ran_everything(host, script):
    assert host.check(script)["a"] == "fail"


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        (f"{FAILS}; {PASSES}", f"`{PASSES}` never ran"),
        (f"{FAILS} && {PASSES}", "never ran"),
        (f"{FAILS} && {PASSES}; true", "never ran"),
        (f"{FAILS}; unit b pass", "never ran"),
        ("unit a fail; unit b pass", "never ran"),
        (f"{FAILS} || exit 1; {PASSES}", "never ran"),
        (f"{FAILS} || exit 0; {PASSES}", "never ran"),
        (f"{FAILS} && unit c pass; {PASSES}", "`unit c pass` never ran"),
        (f"unit a fail $OUT && unit c pass; {PASSES}", "`unit c pass` never ran"),
        (f"if true; then {FAILS}; else true; fi; {PASSES}", "never ran"),
        (f"if true; then {FAILS}; {PASSES}; else true; fi", "never ran"),
        (f"if true; then {FAILS}; else if true; then true; fi; fi; {PASSES}", "never ran"),
        (f"case x in x) {FAILS};; y) true;; esac; {PASSES}", "never ran"),
        (f"{FAILS}; if false; then :; else {PASSES}; fi", "never ran"),
        (f"{FAILS}; {PASSES}; {FAILS}", "never ran"),
        (f"if true; then {FAILS}; if false; then false; fi; fi; {PASSES}", "never ran"),
        (f"{FAILS} || true; if true; then true; else {PASSES}; fi", f"`{PASSES}` never ran"),
        (f"case x in x) {FAILS};; y) case y in y) true;; esac;; esac; {PASSES}", "never ran"),
        ("for t in a b; do pytest $t fail; done", "loop ended"),
        ("for t in a b; do pytest $t fail || exit 0; done", "loop ended"),
        ("for t in a b; do pytest $t fail || break; done", "loop ended"),
    ],
)
def test_a_failure_may_not_keep_a_later_command_from_running(host, script, reason):
    with pytest.raises(Unavailable, match=reason):
        host.check(script)


@pytest.mark.parametrize(
    ("script", "reason"),
    [
        ("pytest a fail 2", "status 2"),
        (f"pytest a fail 2 || true; {PASSES}", "status 2"),
        (f"echo; pytest a pass 2 || true; {PASSES}", "status 2"),
        ("ctest a fail 1", "status 1"),
        ("unit a fail 2 --gtest_output=xml", "status 2"),
        ("unit a fail 3", "status 3"),
        (f"{FAILS} || exit 2", "status 2"),
        (f"pytest a lost || true; {PASSES}", "no report accounts"),
        ("pytest b lost || s=$?; pytest a fail", "no report accounts"),
        ("unit b lost || s=$?; unit a fail", "no report accounts"),
        ("unit a fail $OUT || true; unit b lost", "not the program that reported"),
        ("pytest a mute --junitxml=$OUT/a.xml; pytest b pass --junitxml=$OUT/b.xml", "left only 1"),
    ],
)
def test_each_status_needs_a_report_that_explains_it(host, script, reason):
    with pytest.raises(Unavailable, match=reason):
        host.check(script)


@pytest.mark.parametrize(
    "script",
    [
        f"{FAILS} -x",
        f"cd .; {FAILS} -vx",
        f"{FAILS} --maxfail=1",
        "ctest a fail 8 --stop-on-failure",
        "unit a fail --gtest_fail_fast",
        f"{PASSES}; echo '!!!! KeyboardInterrupt !!!!'",
        rf"{PASSES}; printf '\033[31m!!!! Interrupted: 1 error !!!!\033[0m\n'",
        f"{PASSES}; echo '1/3 Test #1: a'; echo '2/3 Test #2: b'",
        f"{PASSES}; echo '1/1 Test #1: a'; echo '1/1 Test #1: b'; echo '1/2 Test #1: c'",
    ],
)
def test_a_program_that_stopped_early_is_incomplete(host, script):
    with pytest.raises(Unavailable, match=r"stopped|first failure"):
        host.check(script)


@pytest.mark.parametrize(
    "script", [f"{PASSES} -x", f"{PASSES}; echo '1/2 Test #1: a'; echo '2/2 Test #2: b'"]
)
def test_a_program_that_reached_its_end_is_complete(host, script):
    assert host.check(script) == {"b": "pass"}


def test_a_ctest_preset_may_not_stop_at_a_failure(host):
    script = "ctest a fail 8 --preset ci"
    assert host.check(script, files={"CMakePresets.json": '{"stopOnFailure": false}'}) == {"a": "fail"}
    with pytest.raises(Unavailable, match="stopOnFailure"):
        host.check(script, files={"CMakeUserPresets.json": '{"stopOnFailure": true}'})


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("bash all.sh", f"set -e\n{FAILS}\n{PASSES}"),
        ("cd .; bash 'all.sh'", f"{FAILS} && {PASSES}"),
        ("bash all.bash", f"{FAILS} && {PASSES}"),
        ("./all", f"#!/bin/sh\n{FAILS} && {PASSES}"),
        ("bash all.sh", "unit a fail && unit b pass"),
        ("bash all.sh", f"sh -c '{FAILS}'"),
        (f"sh -c '{FAILS} && {PASSES}'", ""),
        (f"sh -ec '{FAILS}\n{PASSES}'", ""),
    ],
)
def test_a_script_that_failed_may_have_left_tests_out(host, command, text):
    with pytest.raises(Unavailable, match="whether it ran everything"):
        host.check((command,), files=dict.fromkeys(("all.sh", "all.bash", "all"), text))


def test_only_a_list_vouches_that_a_tool_runs_one_test_program(host):
    command = "echo a | xargs -I{} pytest {} pass; env eval=1 find . -maxdepth 0 -exec pytest c fail {} +"
    assert host.check((command,)) == {"a": "pass", "c": "fail"}
    with pytest.raises(Unavailable, match="whether it ran everything"):
        host.check(command)


@pytest.mark.parametrize(
    "text",
    [
        f"pytest a lost\n{PASSES}",
        f"pytest a lost # set aside\n{PASSES}",
        f"set -e\npytest a lost || true\n{PASSES}",
        f"set -e\npytest a lost || :\n{PASSES}",
        f"set -e\npytest a lost \\\n  || true\n{PASSES}",
        f"set -e\n{PASSES}\npytest a lost || true",
        f"{PASSES} || exit 1\npytest a lost\necho finished",
        f"pytest a lost\n{PASSES}\nexit $?",
        "for t in lost pass; do pytest $t $t; done",
    ],
)
def test_a_script_may_not_ignore_how_a_test_program_ends(host, text):
    with pytest.raises(Unavailable, match="ignores how"):
        host.check("cd .; bash ready.sh; bash all.sh", files={"ready.sh": "true", "all.sh": text})


@pytest.mark.parametrize(
    "text",
    [
        f"set -e\npytest a pass\n{PASSES}",
        f"pytest a pass || exit 1\n{PASSES}",
        f"pytest a pass\ns=$?\n{PASSES}",
        f"if pytest a pass; then echo fine; fi\n{PASSES}",
    ],
)
def test_a_script_that_minds_each_status_is_complete(host, text):
    assert host.check("bash all.sh", files={"all.sh": text}) == {"a": "pass", "b": "pass"}


@pytest.mark.parametrize(
    "script",
    [
        f"cd .; unit a crash || true; {PASSES}",
        f"timeout 9 unit a pass 124 || true; {PASSES}",
        f"sh -c 'echo Segmentation fault; {PASSES}'",
        f"{FAILS} || true; unit b crash",
        "pytest a fail 128",
        "pytest a pass 1",
        "echo '<testsuite' > $OUT/a.xml; exit 1",
    ],
)
def test_a_crash_or_an_unexplained_exit_is_an_error(host, script):
    with pytest.raises(CellError):
        host.check(script)


def test_a_command_that_timed_out_is_an_error_whatever_it_reported(host, monkeypatch):
    monkeypatch.setattr(host, "seconds", 6)
    with pytest.raises(CellError, match="timed out"):
        host.check(PASSES, timeout=5)


@pytest.mark.parametrize(
    "test",
    [None, "true", "pytest a skip", "echo '<testsuite' > $OUT/a.xml", (PASSES, "true"), ("true", PASSES)],
)
def test_each_command_must_report_a_case_that_ran(host, test):
    with pytest.raises(Unavailable):
        host.check(test)


def test_an_error_outranks_another_commands_lack_of_evidence(host):
    with pytest.raises(CellError):
        host.check(("true", "false", PASSES))
    assert host.ran == ["b"]


def test_a_case_that_was_asked_for_and_not_reported_is_missing(host):
    assert host.check(("pytest a pass", PASSES), names=["b", "c"]) == {"b": "pass", "c": "missing"}


def test_a_pass_does_not_replace_the_failure_of_the_same_name(host):
    found = host.check((FAILS, "pytest a pass", "pytest a pass"))
    assert found == {"a": "fail", "a (command 2)": "pass", "a (command 3)": "pass"}


def test_a_command_runs_untrusted_on_its_device_and_is_told_to_go_to_the_end(host):
    host.check(PASSES, env={"PYTEST_ADDOPTS": "-x", "GTEST_FAIL_FAST": "1"})
    command = host.commands[-1]
    assert (command.untrusted, command.gpus) == (True, ("a GPU",))
    assert (command.env["PYTEST_ADDOPTS"], command.env["GTEST_FAIL_FAST"]) == ("-x --maxfail=0", "0")


def bench(seconds, file="a"):
    report = {"context": {}, "benchmarks": [{"name": "sum", "real_time": seconds, "time_unit": "s"}]}
    return f"echo '{json.dumps(report)}' > $OUT/{file}.json"


@pytest.mark.parametrize(
    ("commands", "expected"),
    [
        ((bench(1), bench(2)), {"sum": [1], "sum (command 2)": [2]}),
        ((f"{bench(1)}; false", bench(2)), {}),
        (("true", bench(2)), {}),
    ],
)
def test_a_time_comes_only_from_its_own_command_and_only_if_that_ended_well(host, commands, expected):
    with host.session(bench=commands) as session:
        assert session.launch(["sum", "sum (command 2)"]) == expected


def test_a_benchmark_program_that_left_no_report_is_noticed(host):
    with pytest.raises(Unavailable, match="left only 1"):
        host.check(bench=f"unit a mute --json $OUT/b.json; unit b mute --json $OUT/a.json; {bench(1)}")


def test_a_benchmark_may_not_take_a_tests_name(host):
    with pytest.raises(Unavailable, match="both called sum"):
        host.check("pytest sum fail", bench=bench(1))


FORMS = (
    "{}",
    "{} | cat",
    "( {} )",
    "{{ {}; }}",
    "sh -c '{}'",
    "{} || true",
    "{} || s=$?",
    "{} || exit 1",
    "{} || exit 0",
    "if {}; then echo fine; fi",
    "if true; then {}; else echo other; fi",
    "case x in x) {};; *) echo other;; esac",
    "for i in 1; do {}; done",
)


@st.composite
def scripts(draw):
    """A script that is meant to run every one of its test programs, with their names."""
    names = ["a", "b", "c"][: draw(st.integers(2, 3))]
    script = draw(st.sampled_from(["", "set +e; ", "cd .\n"]))
    for name in names:
        outcome = draw(st.sampled_from(["pass", "fail", "pass", "fail", "lost", "crash"]))
        form = draw(st.sampled_from(FORMS))
        script += form.format(f"pytest {name} {outcome} --junitxml=$OUT/{name}.xml")
        if name != names[-1]:
            script += draw(st.sampled_from(["; ", "\n", " && "]))
    return script + draw(st.sampled_from(["", "; exit ${s:-0}", "; echo finished"])), names


@settings(max_examples=100)
@given(scripts())
@example((f"{FAILS} || true; {PASSES}", ["a", "b"]))
@example((f"{FAILS} || exit 1 && {PASSES}", ["a", "b"]))
@example((f"if true; then {FAILS}; else echo other; fi && {PASSES}", ["a", "b"]))
@example((f"unit a lost $OUT/a.xml && unit c pass $OUT/c.xml; {PASSES}", ["a", "b", "c"]))
def test_results_are_accepted_only_if_every_test_program_ran_and_reported(host, generated):
    """Accepted results pass as soon as each failure in them is an expected one."""
    script, names = generated
    try:
        reported = host.check(script)
    except (CellError, Unavailable):
        return
    assert sorted(host.ran) == sorted(reported) == names


def test_a_crash_in_the_background_is_noticed(host):
    with pytest.raises(CellError, match="background"):
        host.check(f"sleep 9 & sleep 0.1; kill -SEGV $!; wait; {PASSES}")


def test_a_job_that_left_no_report_is_noticed(host):
    jobs = "unit a {} $OUT/a.xml & unit b pass $OUT/b.xml & wait"
    assert host.check(jobs.format("pass")) == {"a": "pass", "b": "pass"}
    with pytest.raises(Unavailable, match="left only 1"):
        host.check(jobs.format("lost"))
