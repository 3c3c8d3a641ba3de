"""`workbench.lock`: each toolchain's packages by name, version and hash. It has no URLs, so mirrors work."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated

import msgspec

from workbench.errors import Unavailable, UsageError
from workbench.files import write_atomically
from workbench.matrix.config import Config

FILE_NAME = "workbench.lock"
SCHEMA = 1
MAX_BYTES = 32 << 20

Word = Annotated[str, msgspec.Meta(pattern=r"\A\w[\w.+~:!-]*\Z")]
Sha256 = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Package(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    name: Word
    version: Word
    sha256: Sha256
    size: int = 0
    file: Annotated[str, msgspec.Meta(pattern=r"\A(\w[\w-]*/)?\w[\w.+~%!-]*\Z")] | None = None


class Resolution(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """One toolchain with one suite's additions. Both runtimes install the same one."""

    request: tuple[str, ...]
    """What was asked for. When that changes, the resolution is made again."""
    base_digest: Annotated[str, msgspec.Meta(pattern=r"\Asha256:[0-9a-f]{64}\Z")] | None = None
    conda: tuple[Package, ...] = ()
    wheels: tuple[Package, ...] = ()
    pip: tuple[Package, ...] = ()
    debian: tuple[Package, ...] = ()

    def packages(self) -> Iterator[Package]:
        for group in (self.conda, self.wheels, self.pip, self.debian):
            yield from group


class _Header(msgspec.Struct):
    schema: int


class _File(_Header, forbid_unknown_fields=True):
    toolchains: dict[str, Resolution]


def lock_path(config: Config, cache: Path) -> Path:
    return (config.root if config.path else cache) / FILE_NAME


def read_lock(path: Path) -> dict[str, Resolution]:
    remedy = "Restore it from version control, or delete it to resolve again."
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over 32 MiB, which no lock needs. {remedy}")
        text = path.read_text(encoding="utf-8-sig")
        if (schema := msgspec.json.decode(text, type=_Header).schema) != SCHEMA:
            raise UsageError(f"{path} has schema {schema} and this workbench reads {SCHEMA}; upgrade it.")
        return msgspec.json.decode(text, type=_File).toolchains
    except FileNotFoundError:
        return {}
    except (OSError, UnicodeDecodeError, msgspec.DecodeError, RecursionError) as error:
        raise UsageError(f"{path} cannot be read: {error}. {remedy}") from error


def write_lock(path: Path, toolchains: Mapping[str, Resolution]) -> None:
    text = msgspec.json.format(msgspec.json.encode(_File(SCHEMA, dict(sorted(toolchains.items())))))
    try:
        write_atomically(path, text + b"\n")
    except OSError as error:
        raise Unavailable(
            f"cannot write {path}: {error.strerror}. Run `workbench lock` where it is writable."
        ) from error
