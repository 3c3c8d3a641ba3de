"""The local runtime: a folder in the cache, with no daemon and no root. Commands can reach the whole host."""

import os
import platform
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from urllib.parse import quote

from workbench.cache import remove_tree
from workbench.errors import Unavailable
from workbench.hashing import digest
from workbench.matrix.lock import Resolution
from workbench.matrix.model import Toolchain
from workbench.runtimes import family, integrity
from workbench.runtimes.drivers import driver_links
from workbench.runtimes.host import host_toolchain
from workbench.runtimes.interface import Command, Needs, Notify, Process, RuntimeName
from workbench.runtimes.process import LocalProcess, children
from workbench.runtimes.recipes import make_plan, notable_packages
from workbench.runtimes.sources import network_variables
from workbench.runtimes.store import ToolchainStore, contents_digest, plain_name
from workbench.runtimes.variables import ALWAYS, SYSTEM_PATH, host_variables, with_additions
from workbench.vendors.gpus import confining_variables

_LONGEST_TMPDIR = 40
"""Programs put sockets under TMPDIR, and a socket's whole path must fit in 107 bytes."""


@dataclass(frozen=True)
class SharedPrefix:
    """An installed toolchain. Other cells and later runs use it too, and nothing stops a write to it."""

    path: Path
    repair: Callable[[], object]

    def require_unchanged(self, installation: int | None) -> None:
        """`installation` is the one that the command started with."""
        if changed := integrity.changed_file(self.path):
            integrity.note_damage(self.path)
            raise Unavailable(
                f"{self.path / changed} was added, changed or removed while the command ran, but other cells "
                "share that toolchain. It will be repaired. Install under $BUILD, not into $WORKBENCH_PREFIX."
            )
        if integrity.installation(self.path) != installation:
            raise Unavailable(
                f"{self.path} was changed and repaired while the command ran. "
                "Have every suite install under $BUILD, not into $WORKBENCH_PREFIX, and run again."
            )


@dataclass(frozen=True)
class LocalEnvironment:
    store: ToolchainStore
    variables: Mapping[str, str]
    fingerprint: str
    versions: Mapping[str, str]
    prefix: SharedPrefix | None = None
    packages: Mapping[str, str] = field(default_factory=dict)
    runtime: RuntimeName = "local"

    def start(self, command: Command, log: Path) -> Process:
        check = self._check_for(command)
        with ExitStack() as held:
            variables = self._variables(command, held.enter_context(_private_folders()))
            process = LocalProcess(command.argv, command.cwd, variables, log)
            return _LocalCommand(process, held.pop_all(), check)

    def shell(self, command: Command) -> int:
        check = self._check_for(command)
        mark = family.new_mark()
        with (
            _private_folders() as folders,
            children.tracked(f"family {mark}", partial(family.end_family, mark)),
        ):
            variables = {"TERM": os.environ.get("TERM", "dumb")} | self._variables(command, folders)
            status = subprocess.call(
                command.argv, cwd=command.cwd, env=variables, preexec_fn=partial(family.set_mark, 0, mark)
            )
        if check:
            check()
        return status

    def _check_for(self, command: Command) -> Callable[[], None] | None:
        """Readies the prefix for the command, and returns what must be checked after it."""
        if not self.prefix:
            return None
        if integrity.is_known_damaged(self.prefix.path):
            self.prefix.repair()
        if not command.untrusted:
            return None
        return partial(self.prefix.require_unchanged, integrity.installation(self.prefix.path))

    def _variables(self, command: Command, folders: Mapping[str, str]) -> dict[str, str]:
        variables = {**ALWAYS, **self.variables, **folders}
        if command.network:
            variables |= network_variables(self.store.sources)
        return with_additions(variables, command.env) | confining_variables(command.gpus)


@dataclass
class _LocalCommand:
    """A process, with its private folders and the check that follows it."""

    process: LocalProcess
    folders: ExitStack
    check: Callable[[], None] | None
    problem: Unavailable | None = None

    def wait(self, seconds: float | None) -> int | None:
        status = self.process.wait(seconds)
        if status is not None:
            self._check_once()
        if self.problem:
            raise self.problem
        return status

    def close(self) -> None:
        with self.folders:
            self.process.close()
        # A command that timed out has not been checked yet. After Ctrl-C, the next run does it.
        if not children.stopping.is_set():
            self._check_once()

    def _check_once(self) -> None:
        check, self.check = self.check, None
        if check:
            try:
                check()
            except Unavailable as problem:
                self.problem = problem
                raise


@dataclass(frozen=True)
class LocalRuntime:
    store: ToolchainStore
    name: RuntimeName = "local"

    def prepare(self, toolchain: Toolchain, needs: Needs, log: Path, notify: Notify) -> LocalEnvironment:
        plan = make_plan(toolchain, needs)
        if plan.has_debian or toolchain.image:
            raise Unavailable(f"{plan.key} is made of an image or Debian's packages; use --runtime docker.")
        variables, identity = {"PATH": SYSTEM_PATH}, ""
        if toolchain.on_host:
            variables, identity = host_toolchain(toolchain, needs, self.store.cache)
        variables = self._with_driver(variables)
        if not plan.has_prefix:
            return LocalEnvironment(self.store, variables, identity, plan.promised(Resolution(())))
        if platform.machine() != "x86_64":
            raise Unavailable(f"the packages of {plan.key} are for x86-64. Use `system` or a ready `image`.")
        resolution = self.store.resolution(plan, log, notify)
        path = self.store.prefix(plan, resolution, log, notify)
        return LocalEnvironment(
            self.store,
            plan.environment(str(path), variables),
            digest(identity, str(path), contents_digest(plan, resolution)),
            plan.promised(resolution),
            SharedPrefix(path, partial(self.store.prefix, plan, resolution, log, lambda _: None)),
            notable_packages(toolchain, needs, resolution),
        )

    def bare(self, additions: Mapping[str, str]) -> LocalEnvironment:
        return LocalEnvironment(self.store, with_additions(host_variables(os.environ), additions), "bare", {})

    def _with_driver(self, variables: dict[str, str]) -> dict[str, str]:
        """The driver's libraries come last, as they do where the loader knows them."""
        links = driver_links(self.store.cache)
        if not links:
            return variables
        folders = [variables.get("LD_LIBRARY_PATH"), str(plain_name(links))]
        return variables | {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}


@contextmanager
def _private_folders() -> Iterator[dict[str, str]]:
    """A new HOME and TMPDIR, which keep a command from the caller's settings and other commands' caches."""
    parent = tempfile.gettempdir()
    if len(os.fsencode(parent)) > _LONGEST_TMPDIR and os.access("/tmp", os.W_OK):
        parent = "/tmp"
    folder = Path(tempfile.mkdtemp(prefix="wb-", dir=parent))
    try:
        with children.tracked(f"folder {quote(str(folder))}", lambda: None):
            (folder / "home").mkdir()
            (folder / "tmp").mkdir()
            yield {"HOME": str(folder / "home"), "TMPDIR": str(folder / "tmp")}
    finally:
        with suppress(OSError):
            remove_tree(folder)
