"""A project's files at one moment: what its suites may see, and what a run says that it tested."""

import os
import re
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from workbench.files import project_files, repository_top, run_git, tracked_files
from workbench.hashing import digest, file_digest

_READ_BEHIND_A_LINK_BYTES = 64 << 20
"""A link may lead to a data set. Past this size its files are known by size and time, not by content."""
# What a run, its report or a CI job leaves in the project between two shards.
_BY_PRODUCT = re.compile(
    r"(^|/)(__pycache__|\.nox|\.pytest_cache)/|\.(log|out|html)$"
    r"|(^|/)(report|junit|results?|summary)[^/]*\.(xml|json|csv|md|txt)$"
)
# An editor's link into an ignored build folder, which no test follows.
_EDITOR_LINKS = ("compile_commands.json",)


@dataclass(frozen=True)
class SourceFile:
    digest: str
    link: str | None = None
    """Where its copy points, if that is a link."""


@dataclass
class Snapshot:
    root: Path
    files: dict[str, SourceFile] = field(default_factory=dict)
    by_products: set[str] = field(default_factory=set)
    """Untracked logs and reports. They are copied, but do not make these other sources."""
    links_outside: dict[str, Path] = field(default_factory=dict)
    """Links that leave the repository. They hold on this host, and dangle in a container."""
    links_to_ignored: dict[str, Path] = field(default_factory=dict)
    """Links to files that git ignores, which the copy lacks."""

    @property
    def digest(self) -> str:
        """The same for the same sources, in any folder on any machine."""
        return self.digest_of([name for name in self.files if name not in self.by_products])

    def digest_of(self, names: list[str]) -> str:
        return digest([(os.fsencode(name), self.files[name].digest) for name in sorted(names)])

    def copy_to(self, folder: Path) -> list[str]:
        """Returns the files that are no longer what they were."""
        changed = []
        for name, file in self.files.items():
            copy = folder / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            if file.link is not None:
                copy.symlink_to(file.link)
                continue
            with suppress(FileNotFoundError):
                shutil.copy2(self.root / name, copy)
            if not copy.exists() or _file_digest(copy) != file.digest:
                changed.append(name)
        return changed


def take_snapshot(root: Path, cache: Path) -> Snapshot:
    snapshot = Snapshot(root)
    _add_folder(snapshot, root, "", {root: ""}, cache)
    tracked, ours = tracked_files(root), _where_we_print(root)
    snapshot.by_products = {
        name for name in snapshot.files if name not in tracked and (name in ours or _BY_PRODUCT.search(name))
    }
    return snapshot


def current_commit(root: Path) -> str | None:
    if repository_top(root) is None:
        return None
    return run_git(root, "rev-parse", "--verify", "--quiet", "HEAD").stdout.decode().strip() or None


def _add_folder(
    snapshot: Snapshot, folder: Path, prefix: str, placed: Mapping[Path, str], cache: Path
) -> None:
    """`placed` says where each folder that is being copied stands in the copy."""
    for name in project_files(folder, cache):
        path, in_copy = folder / name, prefix + name
        if not path.is_symlink():
            snapshot.files[in_copy] = SourceFile(_file_digest(path))
            continue
        target = Path(os.path.realpath(path))
        repository = repository_top(snapshot.root) or snapshot.root
        home = next((copied for copied in placed if target.is_relative_to(copied)), None)
        if not target.exists():
            # It may lead to what the build makes, or into the image.
            snapshot.files[in_copy] = _link(str(path.readlink()))
        elif target.is_relative_to(repository) and _is_ignored(target, repository):
            snapshot.files[in_copy] = _link(os.path.relpath(target, path.parent))
            if path.name not in _EDITOR_LINKS:
                snapshot.links_to_ignored[in_copy] = target
        elif home:
            twin = Path(placed[home], target.relative_to(home))
            snapshot.files[in_copy] = _link(os.path.relpath(twin, Path(in_copy).parent))
        elif not target.is_relative_to(repository):
            snapshot.files[in_copy] = SourceFile(_digest_behind_link(target), str(target))
            snapshot.links_outside[in_copy] = target
        elif target.is_dir():
            _add_folder(snapshot, target, f"{in_copy}/", {**placed, target: in_copy}, cache)
        else:
            snapshot.files[in_copy] = SourceFile(_file_digest(target))


def _link(text: str) -> SourceFile:
    return SourceFile(digest(os.fsencode(text)), text)


def _is_ignored(path: Path, repository: Path) -> bool:
    if ".git" in path.relative_to(repository).parts:
        return True
    return run_git(path.parent, "check-ignore", "--quiet", "--", path.name).returncode == 0


def _file_digest(path: Path) -> str:
    is_program = path.stat().st_mode & stat.S_IXUSR
    return file_digest(path) + ("x" if is_program else "")


def _digest_behind_link(target: Path) -> str:
    files = {}
    for path in sorted((target, *target.rglob("*"))):
        name = str(path.relative_to(target))
        if path.is_file() and not _BY_PRODUCT.search(name) and ".git/" not in name:
            files[os.fsencode(name)] = path
    stats = {name: path.stat() for name, path in files.items()}
    if sum(facts.st_size for facts in stats.values()) > _READ_BEHIND_A_LINK_BYTES:
        return digest([(name, facts.st_size, facts.st_mtime_ns) for name, facts in stats.items()])
    return digest([(name, _file_digest(path)) for name, path in files.items()])


def _where_we_print(root: Path) -> set[str]:
    """The files in the project that this command's own output is sent to."""
    outputs = (Path(os.path.realpath(f"/proc/self/fd/{descriptor}")) for descriptor in (1, 2))
    return {str(path.relative_to(root)) for path in outputs if path.is_relative_to(root)}
