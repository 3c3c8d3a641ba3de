"""One digest for a piece of code and all that it reaches, wherever the pieces lie in the file."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from typing import Generic, NamedTuple, TypeVar

Key = TypeVar("Key", bound=Hashable)


def fingerprint(content: bytes, *details: object) -> str:
    """`details` are numbers, strings and sequences of them, whose `repr` is the same everywhere."""
    hashed = hashlib.sha256(repr(details).encode())
    hashed.update(content)
    return hashed.hexdigest()[:32]


class CodePiece(NamedTuple, Generic[Key]):
    """A function or a variable."""

    digest: str
    references: Sequence[Key] = ()
    """In the order in which the piece mentions them."""
    imported: str | None = None
    """Its name, if another file defines it."""


class PieceGraph(ABC, Generic[Key]):
    def __init__(self) -> None:
        self._pieces: dict[Key, CodePiece[Key]] = {}

    @abstractmethod
    def _describe(self, key: Key) -> CodePiece[Key]: ...

    def piece(self, key: Key) -> CodePiece[Key]:
        if key not in self._pieces:
            self._pieces[key] = self._describe(key)
        return self._pieces[key]

    def closure(self, roots: Iterable[Key]) -> tuple[str, frozenset[str]]:
        """The digest of all that the roots reach, and the names that they import.

        Pieces are numbered as they are met, so recursion ends and the file's own numbering does not count.
        """
        queue = list(dict.fromkeys(roots))
        numbers = {key: number for number, key in enumerate(queue)}
        outline = []
        imports = set()
        for key in queue:
            piece = self.piece(key)
            for reference in piece.references:
                if reference not in numbers:
                    numbers[reference] = len(queue)
                    queue.append(reference)
            outline.append((piece.digest, [numbers[reference] for reference in piece.references]))
            if piece.imported:
                imports.add(piece.imported)
        return fingerprint(b"", outline), frozenset(imports)
