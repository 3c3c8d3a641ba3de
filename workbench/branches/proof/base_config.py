"""What the config says now and did not say in the base. The proof trusts it, so a reviewer must read it."""

import json
import re
from collections.abc import Iterator

import msgspec

from workbench.branches.configurations import Mask, Universe, library_title
from workbench.branches.project import SourceProject
from workbench.branches.proof.change import text_at
from workbench.errors import UsageError
from workbench.matrix.config import Config, parse_config
from workbench.matrix.schema import ConfigFile
from workbench.matrix.support import Branches, Support

_NOT_FACTS = ("accept", "accept_hunk")


def config_at(project: SourceProject, config: Config, base: str) -> ConfigFile | None:
    """None if the base has no config that can be read."""
    if config.path is None or not config.path.is_relative_to(project.tree.root):
        return None
    text = text_at(project.tree.root, base, config.path.relative_to(project.tree.root).as_posix())
    try:
        return parse_config(text.encode("latin-1").decode("utf-8-sig", "replace"), "the base's config")
    except UsageError:
        return None


def dropped(project: SourceProject, config: Config, earlier: ConfigFile | None) -> Mask:
    """The configurations that the base's config promised, and that are no longer supported."""
    if earlier is None:
        return 0
    try:
        universe = Universe(config.catalog, earlier.support)
    except UsageError:
        return 0
    promised = {toolkit.label for toolkit in universe.toolkits if toolkit.mask & universe.promised}
    return project.universe.where(
        lambda toolkit: toolkit.label in promised and not toolkit.mask & project.universe.supported
    )


def dropped_besides_toolkits(before: Support, after: Support) -> Iterator[str]:
    """The libraries whose ranges have changed, and the project's own platforms that it has dropped."""
    for name, promise in after.library_ranges.items():
        if promise not in ("any", before.library_ranges.get(name)):
            yield f"{library_title(name)} outside {promise}"
    for name, promise in after.platforms.items():
        if promise == "none" and before.platforms.get(name) != "none":
            yield name


def added_facts(before: Branches, after: Branches) -> list[str]:
    """Each as a line of `[branches]`."""
    old, new = _facts(before), _facts(after)
    # The last pattern of `only` wins, so taking one out or moving one gives the others a new meaning.
    if [pattern for pattern in after.only if pattern in before.only] != list(before.only):
        old = [fact for fact in old if not fact.startswith("only.")]
    return [fact for fact in new if fact not in old]


def _facts(branches: Branches) -> list[str]:
    tables, defaults = msgspec.to_builtins(branches), msgspec.to_builtins(Branches())
    stated = {
        key: value for key, value in tables.items() if key not in _NOT_FACTS and value != defaults.get(key)
    }
    return list(_lines(stated, ""))


def _lines(table: dict[str, object], prefix: str) -> Iterator[str]:
    for key, value in table.items():
        name = prefix + (
            key if re.fullmatch(r"[\w-]+", key, re.ASCII) else json.dumps(key, ensure_ascii=False)
        )
        if isinstance(value, dict) and value:
            yield from _lines(value, f"{name}.")
        else:
            yield f"{name} = {json.dumps(value, ensure_ascii=False)}"
