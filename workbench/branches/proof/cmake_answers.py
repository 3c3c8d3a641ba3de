"""Ask CMake itself: how each supported release compares with some numbers, and what a condition means."""

import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from workbench.branches.proof.change import CannotJudge
from workbench.branches.proof.script_samples import ReleaseSample
from workbench.branches.scripts.cmake_variables import VARIABLES


class Comparison(NamedTuple):
    variable: str
    """A key of `VARIABLES`."""
    relation: str
    number: str


Answers = dict[Comparison, bool]


def answers_in(
    tried: Sequence[ReleaseSample], comparisons: Collection[Comparison]
) -> Iterator[tuple[ReleaseSample, Answers]]:
    """A release answers only for its own platform's variables."""
    questions = [
        {
            comparison: f'"{value}" {comparison.relation} {comparison.number}'
            for comparison in comparisons
            if (value := _value(comparison.variable, sample))
        }
        for sample in tried
    ]
    conditions = tuple(sorted({condition for asked in questions for condition in asked.values()}))
    outcomes = dict(zip(conditions, _ask(conditions), strict=True))
    for sample, asked in zip(tried, questions, strict=True):
        yield sample, {comparison: outcomes[condition] for comparison, condition in asked.items()}


def truth_table(skeleton: str, operands: int) -> tuple[bool, ...]:
    """`skeleton` is a condition with `{0}`, `{1}` and so on for its operands. The last one varies fastest."""
    return _ask(tuple(skeleton.format(*values) for values in product((0, 1), repeat=operands)))


def _value(name: str, sample: ReleaseSample) -> str | None:
    variable = VARIABLES[name]
    if variable.macro not in sample.macros:
        return None
    major_weight, minor_weight = variable.scale
    major, rest = divmod(sample.macros[variable.macro], major_weight)
    return f"{major}.{rest // minor_weight}.{sample.build}" if minor_weight else str(major)


@cache
def _ask(conditions: tuple[str, ...]) -> tuple[bool, ...]:
    """They hold no text of the project's but numbers."""
    if set(conditions) <= {"0", "1"}:
        return tuple(condition == "1" for condition in conditions)
    if not shutil.which("cmake"):
        raise CannotJudge("judging a CMake condition takes cmake; install it")
    tests = (f"if({condition})\nmessage(1)\nelse()\nmessage(0)\nendif()\n" for condition in conditions)
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        script = Path(folder, "conditions.cmake")
        script.write_text("cmake_policy(VERSION 3.10)\n" + "".join(tests), "latin-1")
        done = subprocess.run(["cmake", "-Wno-dev", "-P", script], capture_output=True, check=False)
    outcomes = [line == b"1" for line in done.stderr.splitlines() if line in (b"0", b"1")]
    if done.returncode or len(outcomes) != len(conditions):
        raise CannotJudge("CMake rejects one of its conditions")
    return tuple(outcomes)
