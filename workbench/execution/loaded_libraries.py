"""Prove which of the vendor's libraries a cell loaded, by the dynamic linker's own log (see `man ld.so`)."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.build.product import Built
from workbench.errors import Unavailable
from workbench.runtimes.interface import Command, Environment, Process, RuntimeName

_LOADED = re.compile(rb"calling init: (/.+)")
_STARTED = re.compile(rb"transferring control: (.+)")


@dataclass(frozen=True)
class LoggingEnvironment:
    """An environment in which every process that may run the product logs the libraries that it loads."""

    built: Built
    folder: Path

    @property
    def runtime(self) -> RuntimeName:
        return self._inner.runtime

    @property
    def fingerprint(self) -> str:
        return self._inner.fingerprint

    @property
    def versions(self) -> Mapping[str, str]:
        return self._inner.versions

    @property
    def packages(self) -> Mapping[str, str]:
        return self._inner.packages

    def start(self, command: Command, log: Path) -> Process:
        # Our device probe is built by the newer toolchain, so what it loads proves nothing.
        if self.built.product.folder in (*command.readable, *command.writable):
            self.folder.mkdir(exist_ok=True)
            env = {**command.env, "LD_DEBUG": "files", "LD_DEBUG_OUTPUT": str(self.folder / "process")}
            command = replace(command, env=env, writable=[*command.writable, self.folder])
        return self._inner.start(command, log)

    def shell(self, command: Command) -> int:
        return self._inner.shell(command)

    def require_own_libraries(self) -> None:
        """Raises `Unavailable` unless the toolkit's libraries were loaded, and all from this toolchain."""
        toolchain = self.built.cell.toolchain
        compilers = {"cc1plus", *(compiler.program for compiler in toolchain.record.compilers)}
        if started := [path.name for path in self._logged(_STARTED) if path.name in compilers]:
            raise Unavailable(
                f"its tests ran {toolchain.name}'s {started[0]}, so they may not be the prebuilt ones. "
                "Have `build` compile the tests too."
            )
        pattern = toolchain.record.shared_libraries
        loaded = [library for library in self._logged(_LOADED) if re.match(pattern, library.name)]
        if not loaded:
            raise Unavailable(
                f"it loaded no shared library of {toolchain.name}, so --prebuilt tested nothing. "
                "Link the toolkit's libraries dynamically, or gate without --prebuilt."
            )
        for library in loaded:
            if not self._is_toolchains(library):
                raise Unavailable(
                    f"it loaded {library}, which is not {toolchain.name}'s. Remove the run path or the "
                    "copy that leads there, or gate without --prebuilt."
                )

    @property
    def _inner(self) -> Environment:
        return self.built.environment

    def _logged(self, line: re.Pattern[bytes]) -> list[Path]:
        found = set()
        for log in self.folder.glob("process.*"):
            if log.is_file() and not log.is_symlink():
                found.update(line.findall(log.read_bytes()))
        return [Path(os.fsdecode(name)) for name in sorted(found)]

    def _is_toolchains(self, library: Path) -> bool:
        # A wheel brings the same copy to both sides.
        if "site-packages" in library.parts or "dist-packages" in library.parts:
            return False
        if self.runtime == "docker":
            # Whatever the build did not make comes with the image.
            return not library.is_relative_to(self.built.product.folder)
        toolkit = self.built.toolkit
        return toolkit is not None and library.resolve().is_relative_to(toolkit.resolve())
