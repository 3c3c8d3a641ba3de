"""Read and validate `workbench.toml`, once."""

import re
import tomllib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec

from workbench.catalog import Catalog
from workbench.errors import UsageError
from workbench.matrix.features import check_expectation
from workbench.matrix.model import BUILT_IN_SUITES
from workbench.matrix.schema import ConfigFile
from workbench.matrix.suite_table import check_suite
from workbench.matrix.support import check_range, check_ranges
from workbench.matrix.unknown_keys import remedy_for_key
from workbench.paths import IMAGES
from workbench.vendors import VENDORS

FILE_NAME = "workbench.toml"
MAX_BYTES = 1 << 20
_CHOICES = {
    "device": "gpu, cpu or none",
    "kernels": "report, no-worse or identical",
    "cpu": "any or none",
    "network": "none or build",
    "vendor": " or ".join(VENDORS),
}


@dataclass(frozen=True)
class Config:
    file: ConfigFile
    path: Path | None
    """None when the project has no config file."""
    root: Path

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog.read(IMAGES / "catalog.toml").extended(self.file.release)


def load_config(path: Path | None = None, start: Path | None = None) -> Config:
    """Read `path`, else the nearest config file from `start` up to the top of its repository."""
    start = (start or Path.cwd()).resolve()
    path = path or nearest_config(start)
    if path is None:
        return Config(ConfigFile(), None, start if start.is_dir() else start.parent)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UsageError(f"{path} is over 1 MiB, which no config needs; check the path.")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. `workbench init` writes a config.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"{path} is not UTF-8, which TOML requires; save it as UTF-8.") from error
    return Config(parse_config(text, str(path)), path.resolve(), path.resolve().parent)


def parse_config(text: str, place: str) -> ConfigFile:
    try:
        file = msgspec.convert(tomllib.loads(text), ConfigFile)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{place} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise UsageError(f"{place} nests too deeply; no key takes more than three levels.") from error
    except msgspec.ValidationError as error:
        raise UsageError(f"{place}: {_explain(str(error))}") from error
    check_ranges(file.support, f"{place}: [support]")
    _check_additions(file, place)
    for vendor, accepted in file.api.accept_unknown.items():
        check_range(accepted, "any", f"{place}: [api] accept_unknown.{vendor}")
    for index, expectation in enumerate(file.expect):
        check_expectation(expectation, f"{place}: expect[{index}]", file.matrix)
    return file


def nearest_config(start: Path) -> Path | None:
    for folder in (start, *start.parents):
        if (folder / FILE_NAME).is_file():
            return folder / FILE_NAME
        if (folder / ".git").exists():
            break
    return None


def _check_additions(file: ConfigFile, place: str) -> None:
    for name, suite in file.suite.items():
        if name in BUILT_IN_SUITES:
            raise UsageError(f"{place}: [suite.{name}] is built in; give yours another name.")
        check_suite(suite, f"{place}: [suite.{name}]")
    for index, release in enumerate(file.release):
        versions = (release.version, *release.patches, release.driver or "0", release.ptx_driver or "0")
        if wrong := [version for version in versions if not re.fullmatch(r"\d{1,9}(\.\d{1,9})*", version)]:
            raise UsageError(f'{place}: release[{index}]: {wrong[0]!r} is not a version like "13.3".')


def _explain(problem: str) -> str:
    problem = problem.replace("`$.", "`").replace(" - at ", " at ")
    if unknown := re.match(r"Object contains unknown field `(.*?)`(.*)", problem, re.DOTALL):
        remedy = remedy_for_key(unknown[1], unknown[2].removeprefix(" at ").strip("`"))
        return f"unknown key `{unknown[1]}`{unknown[2]}. {remedy}"
    if re.match(r"Expected `str[^`]*`, got `(int|float)`", problem):
        return f'{problem}. Put it in quotes: as a number, "12.10" would be 12.1.'
    if re.match(r"Expected `str[^`]*`, got `bool`", problem):
        return f'{problem}. Put it in quotes: "true".'
    if choices := problem.startswith("Invalid enum") and _CHOICES.get(problem.rstrip("`").split(".")[-1]):
        return f"{problem.replace('Invalid enum value', 'unknown choice')}. Use {choices}."
    if table := re.fullmatch(r"Expected `array`, got `object` at `(\w+(?:\.accept)?)`", problem):
        return f"[{table[1]}] can be repeated, so it takes two brackets. Write [[{table[1]}]]."
    if problem.startswith("Expected `array`"):
        return f'{problem}. Write a list: ["…"].'
    if problem.startswith("Expected `str` matching") and problem.endswith(".reason`"):
        return f"the reason is empty at{problem.rpartition(' at')[2]}. Say why this is accepted."
    if problem.startswith("Expected `str` matching"):
        return f"not a plain name at{problem.rpartition(' at')[2]}. Use letters, digits and `_`."
    return problem
