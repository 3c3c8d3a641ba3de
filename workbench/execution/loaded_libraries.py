"""Prove which of the vendor's libraries a cell loaded, by the dynamic linker's own log (see `man ld.so`)."""

import glob
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.build.product import Built
from workbench.errors import Unavailable
from workbench.runtimes.interface import Command, Environment, Process, RuntimeName

_LOADED = re.compile(r"calling init: (.*/.+)")
_STARTED = re.compile(r"transferring control: (.+)")
_COMPILER_PROPER = re.compile(r"cc1plus|clang(\+\+)?(-\d+)?")
"""What a compiler's driver starts, under whichever of its names it was called."""


@dataclass(frozen=True)
class _Logged:
    """One process. Paths are as the linker was given them, so they may be relative."""

    programs: list[str]
    libraries: list[Path]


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
        processes = self._processes()
        drivers = {toolchain.compiler.program, toolchain.record.compilers[0].program}
        programs = sorted({Path(program).name for process in processes for program in process.programs})
        if started := [name for name in programs if name in drivers or _COMPILER_PROPER.fullmatch(name)]:
            raise Unavailable(
                f"its tests ran {toolchain.name}'s {started[0]}, so they may not be the prebuilt ones. "
                "Have `build` compile the tests too."
            )
        pattern = toolchain.record.shared_libraries
        loaded: set[Path] = set()
        is_tested = False
        for process in processes:
            of_toolkit = [library for library in process.libraries if re.match(pattern, library.name)]
            loaded.update(of_toolkit)
            if of_toolkit and not is_tested:
                is_tested = not self._is_a_tool(process)
        if not is_tested:
            raise Unavailable(
                f"it loaded no shared library of {toolchain.name}, so --prebuilt tested nothing. "
                "Link the toolkit's libraries dynamically, or gate without --prebuilt."
            )
        for library in sorted(loaded):
            if not self._is_toolchains(library):
                raise Unavailable(
                    f"it loaded {library}, which is not {toolchain.name}'s. Remove the run path or the "
                    "copy that leads there, or gate without --prebuilt."
                )

    @property
    def _inner(self) -> Environment:
        return self.built.environment

    def _processes(self) -> list[_Logged]:
        processes = []
        for log in self.folder.glob("process.*"):
            if log.is_file() and not log.is_symlink():
                text = os.fsdecode(log.read_bytes())
                processes.append(_Logged(_STARTED.findall(text), list(map(Path, _LOADED.findall(text)))))
        return processes

    def _is_a_tool(self, process: _Logged) -> bool:
        """One such as `sycl-ls` loads the toolkit's libraries, and no code that was built beforehand."""
        product, toolkit = self.built.product.folder, self.built.toolkit
        for library in process.libraries:
            if library.is_relative_to(product) or not library.is_absolute() or _is_of_a_wheel(library):
                return False
        if not process.programs:
            return False
        program = process.programs[-1]
        if "/" not in program:
            return not any(product.rglob(glob.escape(program)))
        return toolkit is not None and Path(program).is_relative_to(toolkit)

    def _is_toolchains(self, library: Path) -> bool:
        # A wheel brings the same copy to both sides.
        if _is_of_a_wheel(library):
            return False
        if not library.is_absolute():  # It is in the project's copy.
            return False
        if self.runtime == "docker":
            # Whatever the build did not make comes with the image.
            return not library.is_relative_to(self.built.product.folder)
        toolkit = self.built.toolkit
        return toolkit is not None and library.resolve().is_relative_to(toolkit.resolve())


def _is_of_a_wheel(library: Path) -> bool:
    return "site-packages" in library.parts or "dist-packages" in library.parts
