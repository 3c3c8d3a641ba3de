"""Which cells a command line asks for."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from workbench.matrix.cells import choose, select
from workbench.matrix.config import Config
from workbench.matrix.model import Cell
from workbench.matrix.pairwise import reduce_pairwise


@dataclass(frozen=True)
class Selection:
    patterns: Sequence[str] = ()
    """Cells, toolchains or globs; none means all."""
    tags: Sequence[str] = ()
    pairwise: bool = False

    def __bool__(self) -> bool:
        """Whether it asks for anything but all cells."""
        return bool(self.patterns or self.tags or self.pairwise)

    def of(self, config: Config) -> list[Cell]:
        return self._reduced(choose(config, self.patterns, self.tags))

    def among(self, cells: Sequence[Cell]) -> list[Cell]:
        return self._reduced(select(cells, self.patterns, self.tags))

    def words(self) -> list[str]:
        """As it would be typed."""
        words = [shlex.quote(pattern) for pattern in self.patterns]
        words += [f"--tag {tag}" for tag in self.tags]
        if self.pairwise:
            words.append("--pairwise")
        return words

    def _reduced(self, cells: list[Cell]) -> list[Cell]:
        return reduce_pairwise(cells) if self.pairwise else cells
