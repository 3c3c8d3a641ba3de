"""What all tables of `workbench.toml` share."""

from typing import Annotated

import msgspec

Name = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.-]*\Z", max_length=64)]
Architecture = Annotated[
    str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_.-]*(:[a-z]+[+-])*\Z", max_length=64)
]
"""A name, with any features: `gfx90a:xnack+`."""
Variable = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z_][A-Za-z0-9_]*\Z")]
Positive = Annotated[int, msgspec.Meta(gt=0)]
Reason = Annotated[str, msgspec.Meta(pattern=r"\S")]


class ConfigTable(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    pass
