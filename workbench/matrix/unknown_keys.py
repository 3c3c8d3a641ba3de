"""Say what to do about a key that its table of `workbench.toml` does not have."""

import difflib
import re
import typing
from collections.abc import Iterator

import msgspec

from workbench.matrix.schema import ConfigFile

_TOP = ""


def remedy_for_key(key: str, path: str) -> str:
    """`path` is where msgspec met it, such as `matrix[0].slurm`, or empty at the top."""
    tables = dict(_tables(ConfigFile, _TOP))
    here = re.sub(r"\[\d+\]", "[]", path).replace("[...]", ".NAME")
    keys = tables.get(here, ())
    homes = [_title(table) for table, its_keys in tables.items() if key in its_keys and table != _TOP]
    hints = []
    if homes:
        hints.append(f"It belongs {' or '.join(f'in {home}' for home in homes)}, not {_place(here)}.")
    elif key in tables[_TOP]:
        own = next((table for table in tables if re.match(rf"{key}\b", table)), key)
        hints.append(f"It is a table of its own: {_title(own)}.")
    # Beside a table that has the very key, only a near miss is worth a word.
    if close := difflib.get_close_matches(key, keys, n=1, cutoff=0.8 if hints else 0.6):
        hints.append(f"Did you mean `{close[0]}`?")
    return " ".join(hints) or f"The keys {_place(here)} are {', '.join(keys)}."


def _tables(annotation: object, path: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each with its keys. In a path, `[]` marks a table that is repeated, and `.NAME` one that is named."""
    if isinstance(annotation, type) and issubclass(annotation, msgspec.Struct):
        fields = msgspec.structs.fields(annotation)
        yield path, tuple(field.encode_name for field in fields)
        for field in fields:
            yield from _tables(field.type, f"{path}.{field.encode_name}".lstrip("."))
        return
    origin = typing.get_origin(annotation)
    step = ".NAME" if origin is dict else "[]" if origin in (tuple, list) else ""
    for argument in typing.get_args(annotation):
        yield from _tables(argument, path + step)


def _title(path: str) -> str:
    name = path.replace("[]", "")
    return f"[[{name}]]" if path.endswith("[]") else f"[{name}]"


def _place(path: str) -> str:
    return "at the top of the file" if path == _TOP else f"in {_title(path)}"
