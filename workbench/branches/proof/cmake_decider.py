"""What is left of a CMake condition in one release. CMake makes the comparisons, and applies the logic."""

import re
from collections.abc import Collection, Iterator, Mapping
from itertools import groupby, product

from workbench.branches.proof.change import CannotJudge
from workbench.branches.proof.cmake_answers import Answers, Comparison, truth_table
from workbench.branches.scripts.cmake_variables import COMPARES_A_VERSION, COMPARISON, VARIABLES
from workbench.branches.scripts.outline import cmake_words

_CONNECTIVES = ("(", ")", "NOT", "AND", "OR")
_MAX_OPERANDS = 10


class CMakeTest:
    """A condition at its place."""

    def __init__(
        self, text: str, versions: Mapping[str, str], own: Collection[str], keeps_matches: bool = False
    ) -> None:
        """`versions` are sure to hold a toolkit's version here. `own` may hold something else.

        `MATCHES` sets variables, even where its answer does not count; `keeps_matches` if they are read.
        """
        self._versions, self._own, self._keeps_matches = versions, own, keeps_matches
        self._parts: list[str] = []
        for is_connective, group in groupby(cmake_words(text), lambda word: word in _CONNECTIVES):
            words = list(group)
            self._parts += words if is_connective else [" ".join(words)]

    @property
    def comparisons(self) -> list[Comparison]:
        return [found for part in self._parts if (found := self._comparison(part))]

    def left_by(self, answers: Answers) -> bool | str:
        """Its value, or a text that is the same for all conditions that mean the same."""
        parts = [self._answered(part, answers) for part in self._parts]
        operands = sorted({part for part in parts if part not in (*_CONNECTIVES, "0", "1")})
        if len(operands) > _MAX_OPERANDS or (
            self._keeps_matches and any(" MATCHES " in one for one in operands)
        ):
            return " ".join(parts)
        skeleton = " ".join(f"{{{operands.index(part)}}}" if part in operands else part for part in parts)
        try:
            table = truth_table(skeleton, len(operands))
        except CannotJudge:
            return " ".join(parts)
        return _normal_form(operands, dict(zip(product((0, 1), repeat=len(operands)), table, strict=True)))

    def obstacles(self, answers: Answers) -> Iterator[str]:
        """Why each of its tests of a version has no answer."""
        for part in self._parts:
            found, comparison = COMPARISON.fullmatch(part), self._comparison(part)
            if found and comparison and comparison not in answers:
                yield f"[support] has no release that sets {found[1]} for this file"
            elif found and comparison and found[1] not in self._versions:
                yield f"{found[1]} is not sure to be set there"
            elif found and not comparison and found[1] in VARIABLES:
                yield f"{found[1]} may hold something other than the toolkit's version"
            elif not comparison and COMPARES_A_VERSION.search(part):
                yield f"`{part[:80]}` does not compare one of CMake's own toolkit versions with a number"

    def _comparison(self, operand: str) -> Comparison | None:
        found = COMPARISON.fullmatch(operand)
        if not found:
            return None
        name, relation = found[1], operand.split()[1]
        if name in self._versions:
            return Comparison(self._versions[name], relation, found[3])
        # An unset variable gives the same answer for every number but 0.
        if name in VARIABLES and name not in self._own and re.match("[1-9]", found[3]):
            return Comparison(name, relation, found[3])
        return None

    def _answered(self, part: str, answers: Answers) -> str:
        comparison = self._comparison(part)
        if comparison is None or comparison not in answers:
            return part
        spelled = part.split()[0]
        if spelled.strip('"${}') in self._versions:
            return str(int(answers[comparison]))
        return f"{spelled} {comparison.relation} <{answers[comparison]} if it is set>"


def _normal_form(operands: list[str], table: dict[tuple[int, ...], bool]) -> bool | str:
    """The operands that count, and their values wherever the condition holds."""
    counting = [
        index
        for index in range(len(operands))
        if any(holds != table[(*row[:index], 1, *row[index + 1 :])] for row, holds in table.items())
    ]
    if not counting:
        return next(iter(table.values()))
    rows = {"".join(str(row[index]) for index in counting) for row, holds in table.items() if holds}
    return f"{' , '.join(operands[index] for index in counting)} : {' '.join(sorted(rows))}"
