"""What one build's `compile_commands.json` says that holds for the other builds too."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from workbench.branches.source import IDENTIFIER
from workbench.branches.version_macros import MACROS
from workbench.errors import UsageError

_OPTION = re.compile(r"(-I|-isystem|-iquote|-include|--pre-include|-D|-x)=?(.*)", re.DOTALL)
_PLATFORMS = {"nvcc": "cuda", "hipcc": "rocm", "amdclang++": "rocm", "-fsycl": "oneapi"}


class _Entry(msgspec.Struct):
    directory: str
    file: str
    command: str = ""
    arguments: list[str] = []


@dataclass
class CompileCommands:
    search_path: dict[str, None] = field(default_factory=dict)
    """In order."""
    preludes: dict[str, list[str]] = field(default_factory=dict)
    cuda_sources: set[str] = field(default_factory=set)
    formulas: dict[str, str] = field(default_factory=dict)
    """Definitions in terms of a vendor's version. Any other `-D` is an option that other builds may lack."""
    definitions: dict[str, set[str]] = field(default_factory=dict)
    """The values of every `-D`. These and `platforms` are true of this build alone."""
    platforms: set[str] = field(default_factory=set)


def read_build(root: Path) -> CompileCommands:
    build = CompileCommands()
    places = [root / "compile_commands.json", *sorted(root.glob("build*/compile_commands.json"))]
    if path := next((place for place in places if place.is_file()), None):
        try:
            for entry in msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=list[_Entry]):
                _add(build, entry, path.parent / entry.directory, root)
        except (OSError, ValueError, msgspec.DecodeError) as error:
            raise UsageError(f"{path}: {error}. Generate it again, or delete it.") from error
    return build


def _add(build: CompileCommands, entry: _Entry, directory: Path, root: Path) -> None:
    def in_tree(path: str) -> str:
        return os.path.relpath(directory / path, root)

    plain = not re.search(r"[\"'\\]", entry.command)
    words = iter(entry.arguments or (entry.command.split() if plain else shlex.split(entry.command)))
    for word in words:
        if platform := _PLATFORMS.get(word.rpartition("/")[2]):
            build.platforms.add(platform)
        if not (option := _OPTION.fullmatch(word)):
            continue
        flag, value = option[1], option[2] or next(words, "")
        if flag == "-D":
            name, _, body = value.partition("=")
            build.definitions.setdefault(name, set()).add(body or "1")
            if MACROS.keys() & IDENTIFIER.findall(body):
                build.formulas[name] = body
        elif flag == "-x":
            if value == "cu":
                build.cuda_sources.add(in_tree(entry.file))
        elif flag.endswith("include"):
            header = in_tree(value) if (directory / value).is_file() else value
            build.preludes.setdefault(in_tree(entry.file), []).append(
                Path(header).name if header.startswith("..") else header
            )
        else:
            build.search_path[in_tree(value)] = None
