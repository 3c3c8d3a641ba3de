"""Files on disk: git, and writes that are whole or absent."""

import os
import secrets
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workbench.errors import Unavailable

# A git hook sets these, and they would point every call at the hook's repository or index.
_HOOK_VARIABLES = (
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_PREFIX",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
)


def run_git(folder: Path, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    """Run git in `folder`. The caller judges its status."""
    env = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    try:
        return subprocess.run(["git", "-C", folder, *arguments], env=env, capture_output=True, check=False)
    except FileNotFoundError as error:
        raise Unavailable(
            "git tells which files are the project's, and it is not on PATH. Install it."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Write to the path that this yields. It takes the place of `path` only if the block ends well."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)
