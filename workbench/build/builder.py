"""Compile the runners in `kernels/`, one cached object for each source file."""

import os
import re
import shutil
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass
from pathlib import Path

from workbench import paths
from workbench.build.diagnostics import first_error, read_diagnostics, require_healthy_host, warnings_in
from workbench.build.product import BuildFailed, Product
from workbench.cache import ContentStore
from workbench.errors import CellError, Unavailable
from workbench.hashing import digest
from workbench.matrix.model import Cell
from workbench.results.diagnostics import Diagnostic, summary_line
from workbench.runtimes.interface import Command, Environment
from workbench.runtimes.locks import building
from workbench.runtimes.process import run
from workbench.vendors.records import CompilerRecord

STEP_SECONDS = 1800
_UNITS = (".cpp", ".cu")
_OUTPUT = "output.log"
_COMMAND_NOT_FOUND = 127
_COMMON_FLAGS = ("-std=c++17", "-O2", "-Icore", "-Iown")


@dataclass(frozen=True)
class Builder:
    """Runs the build steps of one cell, each in a folder named for all that it depends on."""

    cell: Cell
    environment: Environment
    store: ContentStore
    slots: threading.Semaphore
    """Shared by all cells, so that `--jobs` bounds the compilers that run at once."""
    log: Path

    def step(
        self, argv: Sequence[str], sources: Mapping[str, bytes] | None = None, needs: Sequence[Path] = ()
    ) -> Path:
        """`sources` are written out anew, so the bytes that are compiled are the bytes that were hashed."""
        sources = sources or {}

        def make(folder: Path) -> None:
            for name, content in sources.items():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            command = Command(argv, folder, self.cell.env, readable=needs, writable=[folder])
            with self.slots, building():
                status = run(self.environment, command, folder / _OUTPUT, STEP_SECONDS)
            if status != 0:
                self._fail(argv, folder, status)

        needed = [str(folder) for folder in needs]
        key = digest(self.environment.fingerprint, list(argv), sources, needed, dict(self.cell.env))
        folder = self.store.get(key, make)
        self._note(argv, folder)
        return folder

    def native(self, arch: str | None) -> Product:
        objects = self.objects(arch)
        linked = self.step(self.link_command(objects, arch), needs=objects)
        output, runner = "".join(output_of(step) for step in (*objects, linked)), linked / "runner"
        return Product(
            linked,
            linked.name,
            (str(runner),),
            warnings=warnings_in(output),
            diagnostics=self._diagnostics(output, failed=False),
            files=(runner,),
        )

    def objects(self, arch: str | None) -> list[Path]:
        """A folder for each source file of the runner, which holds its `unit.o`."""
        toolchain = self.cell.toolchain
        flags = toolchain.compiler.runner_flags(arch, bool(toolchain.hip))
        own = () if toolchain.is_library_only else ("own",)
        sources = _read(("core", toolchain.record.backend, *own))
        headers = {name: text for name, text in sources.items() if not name.endswith(_UNITS)}

        def compile_unit(unit: str) -> Path:
            folder = unit.partition("/")[0]
            its_flags = {"core": flags.core, "own": flags.own_kernels}.get(folder, flags.backend)
            # A unit depends only on the headers that it can include, so an edit elsewhere keeps its object.
            visible = ("",) if folder == "own" else ("core/", f"{folder}/")
            its_headers = {name: text for name, text in headers.items() if name.startswith(visible)}
            program = toolchain.compiler.program if folder == "own" else toolchain.host_program
            argv = [program, *_COMMON_FLAGS, *its_flags, "-c", unit, "-o", "unit.o"]
            return self.step(argv, {**its_headers, unit: sources[unit]})

        # The largest first, since the slowest one decides when the link can start.
        units = sorted(
            (name for name in sources if name not in headers), key=lambda name: -len(sources[name])
        )
        # The context lets a step that must wait say so in its cell's name.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            steps = [pool.submit(copy_context().run, compile_unit, unit) for unit in units]
        # Every file's errors, and not only the first one's.
        failures = [failure for step in steps if isinstance(failure := step.exception(), BuildFailed)]
        if len(failures) > 1:
            by_cause = {found.cause: found for failure in failures for found in failure.evidence.diagnostics}
            raise _does_not_compile(tuple(by_cause.values()))
        return [step.result() for step in steps]

    def link_command(self, objects: Sequence[Path], arch: str | None) -> list[str]:
        toolchain = self.cell.toolchain
        flags = toolchain.compiler.runner_flags(arch, bool(toolchain.hip)).link
        return [
            toolchain.host_program,
            *(str(folder / "unit.o") for folder in objects),
            *flags,
            "-o",
            "runner",
        ]

    def cupy(self) -> Product:
        folder = self.step(["python3", "-B", "-c", "import cupyx.cusparse"], _read(["cupy"]))
        return Product(folder, folder.name, ("python3", "-B", str(folder / "cupy" / "runner.py")), files=())

    def compiler_version(self) -> dict[str, str]:
        """As the compilers themselves give it; nothing if there is none, as CuPy needs none."""
        toolchain, versions = self.cell.toolchain, {}
        for compiler in dict.fromkeys((toolchain.release_compiler, toolchain.compiler)):
            if found := re.search(compiler.version_pattern, self._says(compiler)):
                versions[compiler.component] = found[1]
        return versions

    def producer_version(self) -> str | None:
        """The version that the toolkit writes into the files that it makes."""
        compiler = self.cell.toolchain.release_compiler
        found = re.search(compiler.producer_pattern or compiler.version_pattern, self._says(compiler))
        return found[1] if found else None

    def host_compiler_version(self) -> dict[str, str]:
        """Of the one on PATH, for a toolchain whose lock does not pin one."""
        said = output_of(self.step(["sh", "-c", "g++ -dumpfullversion 2>/dev/null || true"])).strip()
        return {"gcc": said} if re.fullmatch(r"[\d.]+", said) else {}

    def compilers_in_variables(self) -> dict[str, str]:
        """The version of each compiler that a row's `env` names in place of the one on PATH."""
        toolchain, versions = self.cell.toolchain, {}
        compiler = toolchain.release_compiler
        places = {name: f'"${name}"' for name in ("CXX", *compiler.variables)}
        places |= {name: f'"${name}/bin/{compiler.program}"' for name in toolchain.record.home_variables}
        for name in places.keys() & self.cell.env.keys():
            said = output_of(self.step(["sh", "-c", f"{places[name]} --version || true"]))
            if found := re.search(compiler.version_pattern, said):
                versions[name] = found[1]
        return versions

    def toolkit_folder(self) -> Path | None:
        """The folder that holds the toolchain's own libraries, as its environment names it."""
        folder = output_of(
            self.step(["sh", "-c", f'printf %s "{self.cell.toolchain.record.toolkit_folder}"'])
        )
        return Path(folder) if folder else None

    def _says(self, compiler: CompilerRecord) -> str:
        return output_of(self.step(["sh", "-c", f"{compiler.program} --version || true"]))

    def _note(self, argv: Sequence[str], folder: Path) -> None:
        with self.log.open("a", encoding="utf-8") as log:
            log.write(f"$ {' '.join(argv)}\n{output_of(folder)}")

    def _fail(self, argv: Sequence[str], folder: Path, status: int | None) -> None:
        self._note(argv, folder)
        output = output_of(folder)
        shutil.rmtree(folder)
        if status == _COMMAND_NOT_FOUND:
            raise Unavailable(f"{self.cell.toolchain.name} lacks a program: {first_error(output)}")
        require_healthy_host(status, output)
        if status is None:
            raise CellError(f"the build hung: {argv[0]} ran for {STEP_SECONDS} s")
        raise _does_not_compile(self._diagnostics(output, failed=True))

    def _diagnostics(self, output: str, failed: bool) -> tuple[Diagnostic, ...]:
        """A step names its sources as they stand under `kernels/`."""
        if not (failed or output.strip()):
            return ()
        vendor = self.cell.toolchain.vendor
        return read_diagnostics(output, sources=paths.KERNELS, build=None, vendor=vendor, failed=failed)


def _does_not_compile(diagnostics: tuple[Diagnostic, ...]) -> BuildFailed:
    return BuildFailed(f"it does not compile: {summary_line(diagnostics)}", diagnostics)


def output_of(step: Path) -> str:
    log = step / _OUTPUT
    return log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""


def kernels_digest() -> str:
    folders = sorted(path.name for path in paths.KERNELS.glob("*") if path.is_dir())
    return digest(_read(folders))


def _read(folders: Sequence[str]) -> dict[str, bytes]:
    if lacking := [folder for folder in folders if not (paths.KERNELS / folder).is_dir()]:
        raise Unavailable(
            f"{paths.KERNELS} has no `{lacking[0]}` folder. Check WORKBENCH_KERNELS, or reinstall."
        )
    files = (path for folder in folders for path in sorted((paths.KERNELS / folder).rglob("*")))
    return {
        str(path.relative_to(paths.KERNELS)): path.read_bytes()
        for path in files
        if path.is_file() and path.suffix != ".pyc"
    }
