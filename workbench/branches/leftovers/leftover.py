"""One item of the checklist."""

from typing import Literal

import msgspec

Kind = Literal["code", "build", "prose"]
"""`build` is builds, packages and CI; `prose` is docs and comments."""


class Leftover(msgspec.Struct, frozen=True, order=True):
    file: str
    line: int
    why: str
    kind: Kind
