"""The commands from end to end: on a scripted suite, whose faults are planted, and on the real oneMKL."""

import json

import pytest

from workbench.results.gate import read_outcome

SUITE = """
[suite.scripted]
build = "test $WORKBENCH_VERSION != 12.5"
test = "sh test.sh > $OUT/junit.xml"
bench = "sh bench.sh > $OUT/bench.json"
"""
TEST = """
case $WORKBENCH_VERSION in 12.[689]) result='<failure message="off by one"/>';; esac
echo "<testsuite><testcase name='solve'>$result</testcase><testcase name='add'/></testsuite>"
"""
BENCH = """
case $WORKBENCH_VERSION in 12.[1]) time=100;; *) time=120;; esac
echo '{"benchmarks": [{"name": "spmv", "real_time": '$time'}, {"name": "spmm", "real_time": 7}]}'
"""


@pytest.fixture
def scripted(cli, tmp_path):
    project = tmp_path / "project"
    rows = (
        f'[[matrix]]\ncuda = ["{version}"]\nsuite = ["scripted"]\ndevice = "cpu"\n'
        f'activate = "export PATH={project}:$PATH RELEASE={version}"\n'
        for version in ("12.1", "12.2", "12.4", "12.5", "12.6", "12.8")
    )
    project.mkdir()
    for name, text in {"workbench.toml": "".join(rows) + SUITE, "test.sh": TEST, "bench.sh": BENCH}.items():
        (project / name).write_text(text)
    (project / "nvcc").write_text("#!/bin/sh\necho V$RELEASE.0\n")
    (project / "nvcc").chmod(0o755)

    def run(*arguments):
        options = (
            "--runtime",
            "local",
            "--allow-busy",
            "--format",
            "json",
            "--cache-dir",
            tmp_path / "cache",
        )
        done = cli(*arguments, *options, cwd=project)
        assert done.stdout, done.stderr
        return done.returncode, json.loads(done.stdout)

    return run


def verdicts(result):
    return {case["name"]: case["verdict"] for case in result["cases"]}


def test_a_toolchain_passes_against_itself(scripted):
    code, result = scripted("gate", "cuda-12.1", "cuda-12.1")
    assert (code, set(verdicts(result).values())) == (0, {"same"})


def test_a_gate_names_what_broke_and_slowed_and_stores_it(scripted, tmp_path):
    code, result = scripted("gate", "cuda-12.1", "cuda-12.6", "--out", tmp_path / "out")
    assert (code, verdicts(result)) == (
        1,
        {"solve": "broken", "add": "same", "spmv": "slower", "spmm": "same"},
    )
    assert read_outcome(tmp_path / "out").cases[2].ratio == pytest.approx(1.2)


def test_a_candidate_that_does_not_build_fails(scripted):
    code, result = scripted("gate", "cuda-12.4", "cuda-12.5")
    assert (code, verdicts(result)) == (1, {"(whole suite)": "broken"})


def test_bisect_steps_over_a_release_that_does_not_build(scripted):
    code, result = scripted("bisect", "cuda-12.1", "cuda-12.8", "--speed")
    found = {
        case["name"]: (case["change"], case["first_changed"], list(case["untested"]))
        for case in result["cases"]
    }
    assert (code, found) == (
        0,
        {"solve": ("broken", "cuda-12.6", ["cuda-12.5"]), "spmv": ("slower", "cuda-12.2", [])},
    )


def test_bisect_with_no_change_has_no_verdict(scripted):
    code, result = scripted("bisect", "cuda-12.2", "cuda-12.4")
    assert (code, result["cases"]) == (3, [])


REAL = ("--device", "cpu", "--runtime", "local", "--format", "json", "--cases", "spmv/cs?/f64/stencil")


@pytest.mark.toolchain
def test_gate_sees_the_format_that_onemkl_added(cli):
    done = cli("gate", "oneapi-2025.2", "oneapi-2025.3", *REAL)
    result = json.loads(done.stdout)
    assert done.returncode == 0, done.stdout
    assert verdicts(result) == {"spmv/csr/f64/stencil": "same", "spmv/csc/f64/stencil": "fixed"}


@pytest.mark.toolchain
def test_older_binaries_run_on_the_newer_onemkl(cli):
    done = cli("gate", "oneapi-2025.2", "oneapi-2025.3", "--prebuilt", *REAL)
    result = json.loads(done.stdout)
    assert done.returncode == 0, done.stdout
    differing = {each["component"] for each in result["differences"]}
    assert "mkl" in differing
    assert "icpx" not in differing


@pytest.mark.toolchain
@pytest.mark.exhaustive
def test_bisect_finds_the_release_that_added_a_format(cli):
    done = cli("bisect", "oneapi-2025.3", "oneapi-2025.1", *REAL)
    [case] = json.loads(done.stdout)["cases"]
    assert (case["change"], case["first_changed"]) == ("fixed", "oneapi-2025.3")
