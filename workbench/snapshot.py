"""The files of a project that its own suites may see: what git does not ignore."""

import os
import stat
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.errors import Unavailable
from workbench.hashing import digest, file_digest
from workbench.results.folder import is_run


def project_files(root: Path, cache: Path) -> list[str]:
    """Tracked and new files, in submodules too, without what workbench itself wrote."""
    names = sorted(set(_listed(root)))
    candidates = {root / name.rpartition("/cells/")[0] for name in names if "/cells/" in name}
    ours = filter(is_run, candidates)
    inside = (
        each.relative_to(root) for each in (*ours, cache, root / ".workbench") if each.is_relative_to(root)
    )
    left_out = tuple(f"{folder}/" for folder in inside)
    # The lock changes while other cells install, and no build reads it.
    return [name for name in names if not name.startswith(left_out) and name != "workbench.lock"]


def contents_digest(root: Path, names: Sequence[str]) -> str:
    return digest([(os.fsencode(name), _content(root / name)) for name in names])


def _content(path: Path) -> object:
    if not path.is_symlink():
        return file_digest(path), path.stat().st_mode & stat.S_IXUSR
    target = path.readlink()
    # An absolute link leads out of the private copy, to files that may be too large to read each time.
    beyond = sorted((target, *target.rglob("*"))) if target.is_absolute() else []
    facts = [(os.fsencode(each), each.stat()) for each in beyond if each.is_file()]
    return os.fsencode(target), [(name, each.st_size, each.st_mtime_ns) for name, each in facts]


def _listed(folder: Path) -> Iterator[str]:
    in_repository = any((each / ".git").exists() for each in (folder, *folder.parents))
    # A repository lists nothing in a folder that it ignores as a whole.
    names = (in_repository and _git(folder, "ls-files", "-zco", "--exclude-standard")) or _unversioned(folder)
    for name in names:
        path = folder / name
        if path.is_symlink() or path.is_file():
            yield name
        elif (path / ".git").exists():
            yield from (f"{name.rstrip('/')}/{inner}" for inner in _listed(path))


def _unversioned(folder: Path) -> list[str]:
    """An empty repository elsewhere lets git apply the ignore files of an unpacked archive."""
    with tempfile.TemporaryDirectory() as empty:
        _git(Path(empty), "init", "--quiet")
        return _git(
            folder, f"--git-dir={empty}/.git", "--work-tree=.", "ls-files", "-zo", "--exclude-standard"
        )


def _git(folder: Path, *words: str) -> list[str]:
    # Inside a git hook these would point every call at the hook's repository.
    env = {
        key: value
        for key, value in os.environ.items()
        if key not in ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    }
    try:
        done = subprocess.run(["git", *words], cwd=folder, env=env, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise Unavailable(
            "git tells which files a suite may see, and it is not on PATH. Install it."
        ) from error
    if done.returncode:
        raise Unavailable(
            f"git cannot list the files of {folder}: {done.stderr.decode(errors='replace').strip()}"
        )
    return os.fsdecode(done.stdout).split("\0")[:-1]
