"""Arrange an installed prefix as its plan says."""

import filecmp
import os
import re
from collections.abc import Iterator
from fnmatch import translate
from pathlib import Path

import msgspec

from workbench.runtimes.integrity import SIZES
from workbench.runtimes.recipes import InstallPlan


def merge(source: Path, folder: Path) -> None:
    for name in _files(source):
        if ".dist-info/" not in name and name != ".lock":
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (source / name).replace(folder / name)


def arrange(plan: InstallPlan, folder: Path, prefix: str) -> None:
    unwanted = re.compile("|".join(map(translate, plan.trim)))
    for name in filter(unwanted.match, _files(folder)):
        (folder / name).unlink()
    _link_copies(folder)
    for name, text in plan.files.items():
        (folder / name).unlink(missing_ok=True)  # It may be a hard link into the cache.
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text.replace("{prefix}", prefix))
        (folder / name).chmod(0o755 if text.startswith("#!") else 0o644)
    for name, target in plan.links.items():
        _link(folder / name, folder / target)
    # Later patterns first: a part that places a library comes after the one that publishes that place.
    for pattern, renamed in reversed(plan.rename.items()):
        for path in list(folder.glob(pattern)):
            rest = str(path.relative_to(folder)).removeprefix(pattern.removesuffix("*"))
            _link(folder / renamed.replace("*", rest), path)
    for pattern in plan.unversioned:
        for path in sorted(folder.glob(pattern)):
            _link(path.with_name(path.name.partition(".so.")[0] + ".so"), path)
    sizes = {name: (folder / name).lstat().st_size for name in _files(folder) if not name.endswith(".pyc")}
    (folder / SIZES).write_bytes(msgspec.json.encode(sizes))


def _link_copies(folder: Path) -> None:
    """Some packages ship a large file twice, where the vendor's installer makes a link."""
    seen: dict[tuple[Path, int], Path] = {}
    for name in sorted(_files(folder), key=lambda name: (-len(name), name)):
        path = folder / name
        if (size := path.lstat().st_size) > 8 << 20:
            original = seen.setdefault((path.parent, size), path)
            if (
                original.name.startswith(path.name)
                and original != path
                and filecmp.cmp(original, path, False)
            ):
                path.unlink()
                _link(path, original)


def _link(path: Path, target: Path) -> None:
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.path.relpath(target, path.parent))


def _files(folder: Path) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        relative = os.path.relpath(parent, folder)
        yield from (os.path.normpath(f"{relative}/{name}") for name in names)
