"""`workbench kernels` on two wheels, against cuobjdump on the same files and against `cuxray ls`.

python benchmarks/kernel_reading.py OLD.whl NEW.whl [--cuxray PROGRAM] [--list GLOB] [--repeats N]
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.binaries.fatbin import cuobjdump

WORKBENCH = (sys.executable, "-m", "workbench", "kernels")


class Cost(NamedTuple):
    seconds: float
    processor_seconds: float
    peak_mib: float


def measure(*commands: Sequence[str | Path], env: dict[str, str] | None = None) -> Cost:
    """Each command runs in an empty folder, whose removal is not timed."""
    seconds = processor_seconds = peak_mib = 0.0
    for command in commands:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            process = subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            seconds += time.perf_counter() - start
        if status:
            sys.exit(f"{command} failed")
        processor_seconds += usage.ru_utime + usage.ru_stime
        peak_mib = max(peak_mib, usage.ru_maxrss / 1024)
    return Cost(seconds, processor_seconds, peak_mib)


def files_with_gpu_code(folder: Path) -> list[Path]:
    found = []
    for library in sorted(folder.rglob("*.so*")):
        if subprocess.run([cuobjdump(), "-lelf", library], capture_output=True).stdout:
            found.append(library)
    return found


def report(contenders: dict[str, Callable[[], Cost]], repeats: int) -> None:
    """They take turns, so that a busy moment does not fall on one alone."""
    costs: dict[str, list[Cost]] = {name: [] for name in contenders}
    for _ in range(repeats):
        for name, contender in contenders.items():
            costs[name].append(contender())
    print(f"{'median of ' + str(repeats):<48} {'clock s':>8} {'CPU s':>8} {'peak MiB':>9}")
    for name, samples in costs.items():
        seconds, processor_seconds, peak_mib = map(statistics.median, zip(*samples, strict=True))
        print(f"{name:<48} {seconds:8.2f} {processor_seconds:8.2f} {peak_mib:9.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheels", nargs=2, type=lambda name: Path(name).absolute())
    parser.add_argument(
        "--cuxray", type=lambda name: Path(name).absolute(), help="it needs a toolkit on PATH"
    )
    parser.add_argument("--list", default="cub.*.so", help="the file of the new wheel to list")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as work:
        folders = [Path(work, "old"), Path(work, "new")]
        for wheel, folder in zip(arguments.wheels, folders, strict=True):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(folder)
        libraries = files_with_gpu_code(Path(work))
        listed = next(folders[1].rglob(arguments.list))
        print(f"{len(libraries)} files have GPU code; {listed.name} is listed.")

        dumps = [(cuobjdump(), "-res-usage", library) for library in libraries]
        dumps += [(cuobjdump(), "-xelf", "all", library) for library in libraries]
        contenders = {
            "cuobjdump -res-usage and -xelf, wheels unpacked": lambda: measure(*dumps),
            "workbench kernels, wheels unpacked": lambda: measure((*WORKBENCH, *folders)),
            "workbench kernels, wheels": lambda: measure((*WORKBENCH, *arguments.wheels)),
            "workbench kernels, one file": lambda: measure((*WORKBENCH, listed)),
        }
        if arguments.cuxray:
            # Otherwise cuxray downloads its own copy of NVIDIA's tools, and answers from its cache.
            env = {**os.environ, "CUXRAY_NO_FETCH": "1"}
            peer = (arguments.cuxray, "ls", "--no-cache", listed)
            contenders["cuxray ls, one file"] = lambda: measure(peer, env=env)
        report(contenders, arguments.repeats)


if __name__ == "__main__":
    main()
