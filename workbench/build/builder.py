"""Compile the runners in `kernels/`, one cached object for each source file."""

import os
import re
import shutil
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from workbench import paths
from workbench.build.compilers import Compiler, compiler_for
from workbench.build.diagnostics import first_error, require_healthy_host, warnings_in
from workbench.build.product import Product
from workbench.cache import ContentStore
from workbench.errors import CellError, Unavailable
from workbench.hashing import digest
from workbench.matrix.model import Cell
from workbench.runtimes.interface import Command, Environment
from workbench.runtimes.locks import building
from workbench.runtimes.process import run

STEP_SECONDS = 1800
_UNITS = (".cpp", ".cu")
_OUTPUT = "output.log"
_COMMAND_NOT_FOUND = 127
_VERSION_LINE = {
    "cuda": ("nvcc", "nvcc", r"\bV(\d+\.\d+\.\d+)"),
    "rocm": ("hip", "hipcc", r"HIP version: (\d+\.\d+\.\d+)"),
    "oneapi": ("icpx", "icpx", r"Compiler (\d{4}\.\d+\.\d+)"),
}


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

        needed = [str(each) for each in needs]
        key = digest(self.environment.fingerprint, list(argv), sources, needed, dict(self.cell.env))
        folder = self.store.get(key, make)
        self._note(argv, folder)
        return folder

    def native(self, arch: str | None) -> Product:
        compiler = compiler_for(self.cell.toolchain, arch)
        objects = self.objects(compiler)
        linked = self.step(compiler.link([str(each / "unit.o") for each in objects]), needs=objects)
        warnings = warnings_in("".join(output_of(each) for each in (*objects, linked)))
        return Product(linked, linked.name, (str(linked / "runner"),), warnings=warnings)

    def objects(self, compiler: Compiler) -> list[Path]:
        sources = _read(compiler.folders)

        def one(unit: str) -> Path:
            seen = ("",) if unit.startswith("own/") else ("core/", f"{unit.partition('/')[0]}/")
            headers = {
                name: text for name, text in sources.items() if name.startswith(seen) and name not in units
            }
            return self.step(compiler.compile(unit), {**headers, unit: sources[unit]})

        # The largest first, since the slowest one decides when the link can start.
        units = sorted(
            (name for name in sources if name.endswith(_UNITS)), key=lambda name: -len(sources[name])
        )
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(one, units))

    def cupy(self) -> Product:
        folder = self.step(["python3", "-B", "-c", "import cupyx.cusparse"], _read(["cupy"]))
        return Product(folder, folder.name, ("python3", "-B", str(folder / "cupy" / "runner.py")))

    def compiler_version(self) -> dict[str, str]:
        """As the compiler itself gives it; nothing if there is none, as CuPy needs none."""
        key, program, pattern = _VERSION_LINE[self.cell.toolchain.vendor]
        found = re.search(pattern, output_of(self.step(["sh", "-c", f"{program} --version || true"])))
        return {key: found[1]} if found else {}

    def toolkit_folder(self) -> Path | None:
        """The folder that holds the toolchain's own libraries, as its environment names it."""
        homes = {"cuda": "$CUDA_HOME", "rocm": "$ROCM_PATH", "oneapi": "${ONEAPI_ROOT:-$CMPLR_ROOT}"}
        home = homes[self.cell.toolchain.vendor]
        folder = output_of(self.step(["sh", "-c", f'printf %s "${{WORKBENCH_PREFIX:-{home}}}"']))
        return Path(folder) if folder else None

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
        raise CellError(f"it does not compile: {first_error(output)}")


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
