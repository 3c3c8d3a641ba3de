"""The warm main job and a gate, through this checkout and through another installed workbench, in turns.

    python benchmarks/main_job.py OTHER/bin/workbench MATRICES [--repeats 3] [--no-gate]

The job runs oneAPI 2025.2 and 2025.3 on the CPU and compiles for CUDA 12.9, with the local runtime. The gate
is from the first of those to the second. Each program has its own project folder, and one untimed run first.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tabulate import tabulate

CONFIG = """
[[matrix]]
oneapi = ["2025.2", "2025.3"]
device = "cpu"

[[matrix]]
cuda = ["12.9"]
device = "none"
"""


def timed(command, folder):
    start = time.perf_counter()
    done = subprocess.run([*command, "--runtime=local", "--format=json"], cwd=folder, capture_output=True)
    seconds = time.perf_counter() - start
    if not done.stdout:
        sys.exit(done.stderr.decode())
    print(f"{seconds:7.1f} s, exit {done.returncode}: {' '.join(map(str, command))}", file=sys.stderr)
    return seconds, json.loads(done.stdout)


def describe_run(run):
    cases = [case for cell in run["cells"] for case in cell["cases"]]
    passed = sum(case["status"] == "pass" for case in cases)
    timed_cases = sum(bool(case.get("seconds")) for case in cases)
    largest = max((case.get("input") or {}).get("nnz", 0) for case in cases)
    return f"{passed:,} pass, {timed_cases} timed, {largest:,} entries at most"


def describe_gate(gate):
    launches = [case["launches"][0] for case in gate["cases"] if case.get("launches")]
    return f"{gate['verdict']}, {len(launches)} timed, {max(launches, default=0)} launches a side"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", type=Path)
    parser.add_argument("matrices", type=Path)
    parser.add_argument("--repeats", type=int, default=3, help="of the job; the gate runs once")
    parser.add_argument("--no-gate", action="store_true")
    arguments = parser.parse_args()
    programs = {"this": [sys.executable, "-m", "workbench"], "other": [arguments.other.absolute()]}
    job = ["run", f"--input={arguments.matrices.absolute()}"]
    works = [("main job", job, arguments.repeats, describe_run)]
    if not arguments.no_gate:
        works.append(("gate", ["gate", "oneapi-2025.2", "oneapi-2025.3"], 1, describe_gate))
    rows = []
    with tempfile.TemporaryDirectory() as temporary:
        for name, program in programs.items():
            Path(temporary, name).mkdir()
            Path(temporary, name, "workbench.toml").write_text(CONFIG)
            timed([*program, *job], Path(temporary, name))
        for title, words, repeats, describe in works:
            results = {name: [] for name in programs}
            for _ in range(repeats):
                for name, program in programs.items():
                    results[name].append(timed([*program, *words], Path(temporary, name)))
            seconds = {name: median(took for took, _ in found) for name, found in results.items()}
            for name, found in results.items():
                rows.append(
                    (title, name, seconds[name], seconds[name] / seconds["this"], describe(found[-1][1]))
                )
    print(tabulate(rows, ("work", "program", "seconds", "over this", "result"), "github", floatfmt=".2f"))


if __name__ == "__main__":
    main()
