"""Debian's packages: fetched by the base image's apt, checked here, installed with no network."""

import contextlib
import shutil
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import unquote

from workbench.errors import Unavailable
from workbench.hashing import file_digest
from workbench.matrix.lock import Package
from workbench.runtimes.containers import debian_snapshot
from workbench.runtimes.containers.container import ContainerImage, ContainerProcess
from workbench.runtimes.containers.engine import interruptibly
from workbench.runtimes.containers.templates import render
from workbench.runtimes.interface import Command, Notify
from workbench.runtimes.locks import building
from workbench.runtimes.plan import InstallPlan
from workbench.runtimes.process import finish, last_lines
from workbench.runtimes.redaction import redact
from workbench.runtimes.sources import trusted_certificates
from workbench.runtimes.store import ToolchainStore

_NEVER = ("/usr/share/man/*", "/usr/share/info/*", "/usr/share/locale/*", "/usr/share/doc/*")


def resolve(plan: InstallPlan, base: ContainerImage, store: ToolchainStore, log: Path) -> tuple[Package, ...]:
    with store.cache.staging() as folder:
        wanted = {"packages": plan.debian, "bare": plan.debian_bare, "sources": plan.debian_sources}
        _apt(plan, base, folder, log, wanted)
        listed = [line.split() for line in (folder / "listed").read_text().splitlines()]
    packages = []
    for file, size, checksum in sorted(listed):
        name, version = unquote(file).split("_")[:2]
        is_upstream_source = ".orig.tar." in file and not file.endswith(".asc")
        is_skipped = any(fnmatchcase(name, pattern) for pattern in plan.debian_skip)
        if (file.endswith(".deb") or is_upstream_source) and not is_skipped:
            sha256 = checksum.partition(":")[2]
            packages.append(Package(name, version.partition(".orig.")[0], sha256, int(size), file))
    return tuple(packages)


def install(
    plan: InstallPlan,
    packages: Sequence[Package],
    base: ContainerImage,
    tag: str,
    store: ToolchainStore,
    log: Path,
    notify: Notify,
) -> None:
    """Makes the image `tag`. The packages are mounted, so that no layer holds them."""
    with store.cache.staging() as folder:
        _fetch(plan, packages, base, store, folder, log, notify)
        excludes = [f"--path-exclude={pattern}" for pattern in (*_NEVER, *plan.debian_trim)]
        excludes.append("--path-include=/usr/share/doc/*/copyright")
        script = render("dpkg.sh.j2", excludes=excludes, commands=plan.debian_commands)
        with building(notify):
            notify("installing Debian's packages")
            command = Command(["sh", "-c", script], folder, readable=[folder])
            with contextlib.closing(ContainerProcess(base, command, log, user="0:0")) as process:
                if process.wait(None):
                    raise Unavailable(f"dpkg failed for {plan.name}; see {log}.\n{last_lines(log)}")
                _commit(base, process.container.name, tag)


def _commit(base: ContainerImage, container: str, tag: str) -> None:
    repository, _, version = tag.rpartition(":")
    changes = 'ENTRYPOINT []\nCMD ["bash"]\nWORKDIR /\nENV HOME=/root USER=root'
    with base.engine.doing(f"save {tag}"):
        interruptibly(lambda: base.engine.api.commit(container, repository, version, changes=changes))


def _fetch(
    plan: InstallPlan,
    packages: Sequence[Package],
    base: ContainerImage,
    store: ToolchainStore,
    folder: Path,
    log: Path,
    notify: Notify,
) -> None:
    """Links each package into `folder`, from the cache or the mirror."""
    kept = store.cache.packages / "debian"
    kept.mkdir(parents=True, exist_ok=True)
    missing = [package for package in packages if not _is_whole(kept / package.sha256, package)]
    if missing:
        if store.offline:
            raise Unavailable(f"Debian's {missing[0].name} is not in the cache. Run once without --offline.")
        notify(f"downloading {sum(package.size for package in missing) / 1e6:.0f} MB")
        _download(plan, missing, base, store, kept, log)
    for package in packages:
        (folder / str(package.file)).hardlink_to(kept / package.sha256)


def _download(
    plan: InstallPlan,
    packages: Sequence[Package],
    base: ContainerImage,
    store: ToolchainStore,
    kept: Path,
    log: Path,
) -> None:
    binaries, sources = [], []
    for package in packages:
        if str(package.file).endswith(".deb"):
            binaries.append(f"{package.name}={package.version}")
        else:
            sources.append(package.name)
    with store.cache.staging() as downloads:
        _apt(plan, base, downloads, log, {"packages": binaries, "sources": sources}, download=True)
        for package in packages:
            file = downloads / str(package.file)
            if not file.exists():
                debian_snapshot.download(package, file, store.sources)
            if not _is_whole(file, package):
                raise Unavailable(
                    f"Debian's {package.file} does not have the hash that {store.lock} gives. "
                    "Check the mirror; if the package changed, run `workbench lock --update`."
                )
            file.replace(kept / package.sha256)


def _apt(
    plan: InstallPlan,
    base: ContainerImage,
    folder: Path,
    log: Path,
    wanted: Mapping[str, Sequence[str]],
    download: bool = False,
) -> None:
    script = render("apt.sh.j2", download=download, prefer=plan.debian_prefer, **wanted)
    # Debian's slim images have no certificates. A copy, since the engine may not see the host's /etc.
    certificates = shutil.copyfile(trusted_certificates(base.sources), folder / "certificates.pem")
    variables = {"MIRROR": base.sources.debian_mirror or "", "SSL_CERT_FILE": str(certificates)}
    command = Command(["sh", "-c", script], folder, variables, writable=[folder], network=True)
    output = folder / "apt.log"
    status = finish(ContainerProcess(base, command, output))
    with log.open("a") as file:
        file.write(redact(output.read_text(errors="replace")))
    if status:
        raise Unavailable(
            f"apt failed: {last_lines(log)}\nCheck build_network, proxy and debian_mirror in [sources]; "
            "if a locked package is gone, run `workbench lock --update`."
        )


def _is_whole(path: Path, package: Package) -> bool:
    return path.exists() and file_digest(path) == package.sha256
