"""Arrange an installed prefix as its plan says."""

import filecmp
import os
import re
from collections.abc import Iterator
from fnmatch import translate
from pathlib import Path

import msgspec

from workbench.runtimes.integrity import SIZES
from workbench.runtimes.plan import InstallPlan

_WORTH_LINKING_BYTES = 8 << 20


def merge(source: Path, folder: Path) -> None:
    """Move unpacked wheels into the prefix, without their metadata."""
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
    originals: dict[tuple[Path, int], Path] = {}
    # The longest name first, so that libx.so links to libx.so.1.2 and not the other way.
    for name in sorted(_files(folder), key=lambda name: (-len(name), name)):
        path = folder / name
        size = path.lstat().st_size
        if size <= _WORTH_LINKING_BYTES:
            continue
        original = originals.setdefault((path.parent, size), path)
        is_shorter_name = original != path and original.name.startswith(path.name)
        if is_shorter_name and filecmp.cmp(original, path, shallow=False):
            path.unlink()
            _link(path, original)


def _link(path: Path, target: Path) -> None:
    if not os.path.lexists(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(os.path.relpath(target, path.parent))


def _files(folder: Path) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        relative = os.path.relpath(parent, folder)
        for name in names:
            yield os.path.normpath(f"{relative}/{name}")
