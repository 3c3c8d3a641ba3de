"""The launches that a gate has made so far, kept in its run folder so that it can be resumed."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import msgspec

from workbench.files import write_atomically

Round = tuple[Mapping[str, float], Mapping[str, float]]
"""One launch of the baseline and one of the candidate: the median seconds of each case."""


class _Contents(msgspec.Struct):
    terms: str
    rounds: list[tuple[dict[str, float], dict[str, float]]]


class Journal:
    def __init__(self, path: Path, terms: str) -> None:
        """`terms` is a digest of all that must be the same for earlier launches to count."""
        self._path = path
        self._contents = _Contents(terms, [])

    def reopen(self) -> list[Round]:
        """The rounds made so far under these terms. Any others are measured again."""
        with suppress(FileNotFoundError, msgspec.DecodeError):
            stored = msgspec.json.decode(self._path.read_bytes(), type=_Contents)
            if stored.terms == self._contents.terms:
                self._contents = stored
        return list(self._contents.rounds)

    def add(self, times: Round) -> None:
        self._contents.rounds.append((dict(times[0]), dict(times[1])))
        write_atomically(self._path, msgspec.json.encode(self._contents))

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)
