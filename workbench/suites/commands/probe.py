"""Ask a cell of a user's suite, from the inside, for its compiler and its devices."""

import threading
from collections import defaultdict
from pathlib import Path

from workbench import paths
from workbench.build.builder import Builder
from workbench.cache import Cache, ContentStore
from workbench.errors import CellError, Unavailable
from workbench.runtimes.interface import Command
from workbench.runtimes.process import last_lines, run
from workbench.suites.interface import Probe, Site

PROBE_SECONDS = 300
_SOURCE = "devices.cpp"
_PROCESSOR = r"""
name=$(sed -n 's/^model name.*: //p' /proc/cpuinfo | head -n 1)
printf 'feature\tfp64\ncpu\t%s\n' "${name:-$(uname -m)}"
"""


def probe(site: Site, cache: Cache) -> Probe:
    cell, log = site.cell, site.logs / "probe.log"
    builder = Builder(cell, site.environment, ContentStore(cache), threading.Semaphore(), log)
    versions = builder.compiler_version()
    facts = _ask(site, builder, log)
    kind = "gpu" if facts["gpu"] else "cpu"
    if not facts[kind]:
        raise Unavailable(
            f"it finds no {cell.device} from the inside. `workbench doctor` checks passthrough."
        )
    if cell.device == "gpu" and 0 < len(facts["gpu"]) < cell.gpus:
        raise Unavailable(
            f"its row asks for {cell.gpus} GPUs, and it finds {len(facts['gpu'])} from the inside."
        )
    drivers = [*(gpu.driver for gpu in site.gpus if gpu.driver), *facts["driver"]]
    versions |= {"driver": drivers[0]} if drivers else {}
    device = facts[kind][0] if cell.gpus == 1 or kind == "cpu" else f"{cell.gpus} × {facts[kind][0]}"
    return Probe(device, kind, versions, frozenset(facts["feature"]))


def _ask(site: Site, builder: Builder, log: Path) -> dict[str, list[str]]:
    if site.cell.device == "cpu" and not site.cell.toolchain.record.has_cpu_device:
        argv, readable = ["sh", "-c", _PROCESSOR], []
    else:
        folder = _compile(site, builder)
        argv, readable = [str(folder / "devices")], [folder]
    answer = site.scratch / "probe.log"
    answer.write_bytes(b"")
    command = Command(argv, site.scratch, site.product.env, readable, [site.scratch], site.gpus)
    status = run(site.environment, command, answer, PROBE_SECONDS)
    text = answer.read_text(encoding="utf-8", errors="replace")
    with log.open("a", encoding="utf-8") as file:
        file.write(text)
    if status != 0:
        said = last_lines(answer, 1) or "the probe gave no answer"
        raise Unavailable(f"it finds no {site.cell.device} from the inside ({said}). Try `workbench doctor`.")
    facts = defaultdict(list)
    for key, _, value in (line.partition("\t") for line in text.splitlines()):
        facts[key].append(value.strip())
    return facts


def _compile(site: Site, builder: Builder) -> Path:
    compiler = site.cell.toolchain.compiler
    flags = compiler.probe_flags(site.product.env["WORKBENCH_ARCH"])
    source = (paths.KERNELS / "probe" / _SOURCE).read_bytes()
    try:
        return builder.step([compiler.program, *flags, _SOURCE, "-o", "devices"], {_SOURCE: source})
    except CellError as error:
        raise Unavailable(
            f"its devices cannot be probed, because the probe fails to build: {error}"
        ) from error
