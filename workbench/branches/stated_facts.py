"""The config's `[branches]` table: its preset, and its formulas as macros."""

import re
import tomllib
from pathlib import Path

import msgspec

from workbench.branches.source import IDENTIFIER, Definition, parse_definition
from workbench.branches.version_macros import MACROS, TOOLKIT
from workbench.errors import UsageError
from workbench.matrix.support import Branches


def with_preset(own: Branches) -> Branches:
    if own.preset is None:
        return own
    presets = tomllib.loads(Path(__file__).with_name("presets.toml").read_text(encoding="utf-8"))
    if own.preset not in presets:
        raise UsageError(f"[branches] preset = {own.preset!r} is not known; use one of {', '.join(presets)}.")
    preset = msgspec.convert(presets[own.preset], Branches)
    # The last match wins, so a project's own patterns must come after the preset's.
    inherited_only = {pattern: named for pattern, named in preset.only.items() if pattern not in own.only}
    platforms = {**preset.define_on, **own.define_on}
    return msgspec.structs.replace(
        own,
        exclude=preset.exclude + own.exclude,
        only=inherited_only | own.only,
        define=preset.define | own.define,
        define_on={
            platform: preset.define_on.get(platform, {}) | own.define_on.get(platform, {})
            for platform in platforms
        },
        options=preset.options | own.options,
        prelude=preset.prelude | own.prelude,
        hipify=preset.hipify or own.hipify,
    )


def formula(head: str, body: str) -> tuple[str, Definition]:
    """A formula is an expression, not text: it and its parameters are put in parentheses."""
    name = IDENTIFIER.match(head)
    if not name or not re.fullmatch(r"(\([\w\s,.]*\))?", head[name.end() :]) or "\n" in body:
        raise UsageError(f'[branches] cannot define {head!r}; write it like "NAME" or "NAME(a,b)" = "a + b".')
    parameters, tokens = parse_definition(f"{head[name.end() :]} {body}")
    if tokens.count("(") != tokens.count(")"):
        raise UsageError(f"[branches] the definition of {head} has unbalanced parentheses; correct it.")
    result: list[str] = []
    for token in tokens:
        if token in (parameters or ()) and "##" not in tokens:
            result += ("(", token, ")")
        else:
            result.append(TOOLKIT + token if token in MACROS else token)
    return name[0], Definition(parameters, ("(", *result, ")") if len(result) > 1 else tuple(result))
