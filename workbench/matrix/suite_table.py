"""`[suite.NAME]`: a user's own build and tests."""

from typing import Literal

from workbench.matrix.tables import ConfigTable, Positive


class UserSuite(ConfigTable, frozen=True):
    packages: tuple[str, ...] = ()
    pip: tuple[str, ...] = ()
    build: str | None = None
    test: str | tuple[str, ...] | None = None
    """One shell command, or several that each run and are judged alone."""
    bench: str | tuple[str, ...] | None = None
    timeout: Positive = 3600
    network: Literal["none", "build"] = "none"
