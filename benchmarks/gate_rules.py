"""The error rates of the gate's rule on recorded noise, beside those of asv's rule and nvbench's two.

    python benchmarks/gate_rules.py TIMINGS.csv            needs asv, cuda-bench and colorama
    python benchmarks/gate_rules.py --synthetic            our rule alone, on other kinds of noise
    python benchmarks/gate_rules.py TIMINGS.csv --loop     the live loop, on launches from the recording

A row of the CSV is one case in one launch: `launch`, `matrix`, `operation` and `microseconds` (the
samples, with spaces between them). Each trial deals the launches to two sides at random, and scales one case.
"""

import argparse
import contextlib
import csv
import importlib
import io
import sys
from collections import Counter, defaultdict
from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from tabulate import tabulate

from workbench.cli.options import LAUNCHES as MOST_LAUNCHES
from workbench.gate.rule import Rule
from workbench.gate.sequential import measure

LAUNCHES = 15
HEADERS = ("same: fails", "same: passes", "+2%: fails", "+5%: passes", "+8%: named", "-10%: fails")


def ours(old, new):
    sides = (dict(enumerate(np.median(side, axis=2).tolist())) for side in (old, new))
    return [case.verdict for case in Rule(0.05).judge(*sides)]


def asv(launches, samples, factor=1.1):
    from asv.commands.compare import _is_result_better
    from asv_runner.statistics import compute_stats

    def slower(*sides):
        pooled = [side[:launches, :samples].ravel().tolist() for side in sides]
        (old, old_stats), (new, new_stats) = (compute_stats(each, 1) for each in pooled)
        return _is_result_better(old, new, (old_stats, None), (new_stats, None), factor)

    return lambda old, new: ["slower" if slower(*pair) else "same" for pair in zip(old, new, strict=True)]


def nvbench_script(name):
    """Importing it through its package would load CUDA."""
    sys.path.append(str(distribution("cuda-bench").locate_file("cuda/bench/scripts")))
    module = importlib.import_module(name)
    module.load_nvbench_compare_tooling()
    return module


def summaries(samples):
    low, middle, high = np.percentile(samples, (25, 50, 75))
    times = {"min": samples.min(), "max": samples.max(), "mean": samples.mean(), "median": middle}
    times |= {"q1": low, "q3": high, "iqr/absolute": high - low, "iqr/relative": (high - low) / middle}
    times |= {"stdev/absolute": samples.std(ddof=1), "stdev/relative": samples.std(ddof=1) / samples.mean()}
    # The recording has no clock readings. A steady clock is the case in which the robust rule decides most.
    values = {f"time/gpu/{tag}": value for tag, value in times.items()} | {"sm_clock_rate/mean": 1e9}
    return [
        {"tag": f"nv/cold/{tag}", "data": [{"name": "value", "type": "float64", "value": str(value)}]}
        for tag, value in values.items()
    ]


def nvbench_classic(launches):
    script = nvbench_script("nvbench_compare")
    script.all_ref_devices = script.all_cmp_devices = [{"id": 0, "name": "device"}]

    def benchmarks(side):
        states = [
            {"name": str(index), "device": 0, "axis_values": [], "summaries": summaries(case[:launches])}
            for index, case in enumerate(side)
        ]
        return [{"name": "recorded", "devices": [0], "axes": [], "states": states}]

    def judge(old, new):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            script.compare_benches(benchmarks(old), benchmarks(new), 0.0, None, False, False, [], [], True)
        rows = [line for line in printed.getvalue().splitlines() if line.startswith("|")][2:]
        return ["slower" if "SLOW" in row else "same" for row in rows]

    return judge


def nvbench_robust(launches):
    script = nvbench_script("nvbench_compare_robust")
    words = {"SLOW": "slower", "SAME": "same", "FAST": "faster"}

    def status(*sides):
        timings = (script.extract_gpu_timing_data(summaries(side[:launches])) for side in sides)
        return words.get(script.compare_gpu_timings(*timings).status.value, "undecided")

    return lambda old, new: [status(*pair) for pair in zip(old, new, strict=True)]


def rates(rule, deal, trials):
    """`deal` gives seconds by case, launch and sample, with launches for both sides."""
    chance, counts = np.random.default_rng(0), np.zeros(len(HEADERS))
    for trial in range(trials):
        times = deal(chance)
        old, planted = times[:, :LAUNCHES], trial % len(times)
        found = {}
        for factor in (1, 1.02, 1.05, 1.08, 0.9):
            new = times[:, LAUNCHES:].copy()
            new[planted] *= factor
            found[factor] = rule(old, new)
        fails = {factor: "slower" in verdicts for factor, verdicts in found.items()}
        passes = {factor: not {"slower", "undecided"} & set(verdicts) for factor, verdicts in found.items()}
        counts += (
            fails[1],
            passes[1],
            fails[1.02],
            passes[1.05],
            found[1.08][planted] == "slower",
            fails[0.9],
        )
    return [f"{count / trials:.1%}" for count in counts]


def read(path):
    cases = defaultdict(list)
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            cases[row.get("library"), row["matrix"], row["operation"]].append(row["microseconds"].split())
    return np.array(list(cases.values()), dtype=float) * 1e-6


def loop(times, factor, trials):
    chance, words, launches = np.random.default_rng(0), Counter(), []

    def launcher(slowed):
        def launch(cases):
            drawn = times[:, chance.integers(times.shape[1])]
            return {case: (drawn[case] * (factor if case == slowed else 1)).tolist() for case in cases}

        return launch

    for trial in range(trials):
        sides = launcher(None), launcher(trial % len(times))
        cases = measure(sides, range(len(times)), Rule(0.05), MOST_LAUNCHES, seed=trial)
        found = {case.verdict for case in cases}
        words["fail" if "slower" in found else "inconclusive" if "undecided" in found else "pass"] += 1
        launches += (case.launches[0] for case in cases)
    return f"one case × {factor}: {dict(words)}; {np.mean(launches):.1f} launches a case and side"


def recorded(times):
    return lambda chance: times[:, chance.permutation(times.shape[1])[: 2 * LAUNCHES]]


def synthetic(cases, spread, draw=lambda chance, shape: 0):
    shape = (cases, 2 * LAUNCHES, 1)
    return lambda chance: 1e-4 * np.exp(chance.normal(0, spread, shape) + draw(chance, shape))


def outliers(chance, shape):
    return (chance.random(shape) < 0.05) * chance.exponential(0.3, shape)


NOISES = {
    "normal 0.2%, 12 cases": synthetic(12, 0.002),
    "normal 3%, 12 cases": synthetic(12, 0.03),
    "heavy tails (1.5% × t with 2 degrees), 12 cases": synthetic(
        12, 0, lambda c, shape: 0.015 * c.standard_t(2, shape)
    ),
    "two modes 6% apart, 12 cases": synthetic(12, 0.005, lambda c, shape: 0.06 * (c.random(shape) < 0.5)),
    "1%, and 1 launch in 20 about 30% slower, 300 cases": synthetic(300, 0.01, outliers),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("timings", nargs="?", type=Path)
    source.add_argument("--synthetic", action="store_true")
    parser.add_argument("--trials", type=int, default=1200)
    parser.add_argument("--loop", action="store_true")
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    if arguments.loop and arguments.timings:
        print(*(loop(read(arguments.timings), factor, arguments.trials) for factor in (1, 1.05)), sep="\n")
        return
    if arguments.synthetic:
        rows = [(name, *rates(ours, deal, arguments.trials)) for name, deal in NOISES.items()]
    else:
        rules = {"workbench, 15 launches": ours}
        if not arguments.no_peers:
            rules |= {
                "asv, default (2 launches of 5)": asv(2, 5),
                "asv, 15 launches": asv(LAUNCHES, None),
                "asv, 15 launches, --factor 1.05": asv(LAUNCHES, None, 1.05),
                "nvbench classic, default (1 launch)": nvbench_classic(1),
                "nvbench classic, 15 launches": nvbench_classic(LAUNCHES),
                "nvbench robust, default (1 launch)": nvbench_robust(1),
                "nvbench robust, 15 launches": nvbench_robust(LAUNCHES),
            }
        deal = recorded(read(arguments.timings))
        rows = [(name, *rates(rule, deal, arguments.trials)) for name, rule in rules.items()]
    print(tabulate(rows, ("", *HEADERS), tablefmt="github"))


if __name__ == "__main__":
    main()
