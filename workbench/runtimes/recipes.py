"""Turn a toolchain and a suite's needs into a plan, by the recipes in `images/recipes`."""

import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache

import msgspec
from packaging.version import Version

from workbench.errors import UsageError
from workbench.matrix.lock import Resolution
from workbench.matrix.model import Toolchain
from workbench.matrix.systems import system_named
from workbench.paths import IMAGES
from workbench.runtimes.interface import Needs
from workbench.runtimes.plan import Contents, InstallPlan

RECIPES = IMAGES / "recipes"
_PACKAGE_SPEC = re.compile(r"(apt:)?\w[\w.+-]*([ =<>!~][\w .*,=<>!~|+]*)?")
_PIP_SPEC = re.compile(r"\w[\w.-]*(\[[\w ,.-]*\])?( *[=<>!~][\w .*,=<>!~+]*)?")


class _Part(Contents):
    when: list[str] = []
    unless: list[str] = []
    asked: list[str] = []
    """It applies only if one of these patterns matches a package of the suite's."""
    base: str | None = None
    since: str | None = None
    before: str | None = None

    def applies(self, flags: set[str], version: str | None, packages: Iterable[str]) -> bool:
        if self.asked and not any(_matches_any(name, self.asked) for name in packages):
            return False
        if not flags.issuperset(self.when) or not flags.isdisjoint(self.unless):
            return False
        if version is None:
            return not self.since and not self.before
        if self.since and Version(version) < Version(self.since):
            return False
        return not self.before or Version(version) < Version(self.before)


class _Recipe(msgspec.Struct, forbid_unknown_fields=True):
    base: str | None = None
    flags: list[str] = []
    defaults: dict[str, str] = {}
    included: list[str] = []
    """A suite's packages that the toolkit holds already; asking for one sets the flag `libraries`."""
    absent: list[str] = []
    """A suite's packages that are not to be had for this toolkit."""
    from_debian: list[str] = []
    """A suite's packages that come from Debian."""
    for_includes: dict[str, str] = {}
    """Small parts of the toolkit that a suite gets unasked if it includes a header that matches."""
    notable: dict[str, str] = {}
    """Packages whose version a gate shows though no probe reports it, each with the name to show."""
    part: list[_Part] = []


def make_plan(toolchain: Toolchain, needs: Needs) -> InstallPlan:
    _check_specs(needs)
    if toolchain.is_library_only and needs.untrimmed:
        # g++ takes SYCL kernels without compiling them for any device, and that would pass for a test.
        raise UsageError(
            f"{toolchain.name} installs without {toolchain.record.compilers[0].program}, so it serves only "
            "the sparse suite. For your own, give the row an `image` or `activate`."
        )
    recipe = _recipe_of(toolchain)
    values = _values(toolchain, recipe)
    plan = InstallPlan(name=toolchain.name, key=_key(toolchain, needs), base=toolchain.image)
    plan.named, plan.pins = _named(toolchain), needs.pins
    for pin in needs.pins:
        if not pin.is_wheel and _matches_any(pin.name, (*recipe.included, *recipe.from_debian)):
            raise UsageError(
                f"{pin.name} comes with {toolchain.name} in one version only; take it out of `versions`."
            )
    if toolchain.os:
        plan.base = system_named(toolchain.os).image
    elif recipe.base:
        plan.base = _fill(recipe.base, values)
    flags = _flags(toolchain, needs, recipe)
    for spec in needs.packages:
        name = package_name(spec)
        if _matches_any(name, recipe.absent):
            raise UsageError(f"{toolchain.name} has no package {name}; take it out of `packages`.")
        if _matches_any(name, recipe.included):
            flags.add("libraries")
        elif name.startswith("apt:") or _matches_any(name, recipe.from_debian):
            plan.debian.append(name.removeprefix("apt:"))
        else:
            plan.conda.append(spec)
    plan.pip += needs.pip
    suites_python = [spec for spec in plan.conda if re.match(r"python($|[ =<>!~])", spec)]
    version = toolchain.release.version if toolchain.release else None
    for part in (*recipe.part, *_read("common").part):
        if plan.has_prefix:  # Any earlier part can have given it one.
            flags.add("prefix")
        if part.applies(flags, version, map(package_name, needs.packages)):
            _add(plan, part, values)
    if suites_python:  # It replaces ours.
        plan.conda = [spec for spec in plan.conda if spec in suites_python or not spec.startswith("python ")]
    if "cupy" in flags and "cupy" not in plan.versions:
        raise UsageError(
            f"CuPy publishes no wheel for {toolchain.name}; take `cupy` out of that row's suites."
        )
    return plan


def _named(toolchain: Toolchain) -> dict[str, str]:
    if toolchain.release is None:
        return {}
    named = {toolchain.record.compilers[0].component: toolchain.release.version}
    if toolchain.hip:
        named["hip"] = toolchain.hip
    if toolchain.clang:
        named["clang"] = toolchain.clang
    return named


def notable_packages(toolchain: Toolchain, needs: Needs, resolution: Resolution) -> dict[str, str]:
    """The versions of what the suite asked for, and of what the recipe thinks worth showing."""
    asked = [package_name(spec).removeprefix("apt:") for spec in (*needs.packages, *needs.pip)]
    titles = {name: name for name in asked} | _recipe_of(toolchain).notable
    return {
        titles[package.name]: package.version for package in resolution.packages() if package.name in titles
    }


def package_name(spec: str) -> str:
    return re.split(r"[ =<>!~]", spec)[0]


def _matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def packages_for_includes(toolchain: Toolchain) -> dict[str, str]:
    """Packages, each with a pattern for the headers that call for it."""
    return _recipe_of(toolchain).for_includes


def _recipe_of(toolchain: Toolchain) -> _Recipe:
    if toolchain.image or toolchain.on_host:
        return _Recipe()
    name = toolchain.release.recipe if toolchain.release else None
    known = sorted(path.stem for path in RECIPES.glob("*.toml") if path.stem != "common")
    if name not in known:
        raise UsageError(
            f"{toolchain.name} has no recipe: give its row an `image` or `activate`, "
            f"or its [[release]] a `recipe` from {', '.join(known)}."
        )
    return _read(name)


@cache
def _read(name: str) -> _Recipe:
    return msgspec.toml.decode((RECIPES / f"{name}.toml").read_bytes(), type=_Recipe)


def _flags(toolchain: Toolchain, needs: Needs, recipe: _Recipe) -> set[str]:
    """What a part's `when` and `unless` can ask for."""
    cupy = needs.cupy and not toolchain.on_host
    optional = {
        "cusparse": toolchain.cusparse or (toolchain.release and "cusparse" in toolchain.release.pins),
        "hip": toolchain.hip,
        "os": toolchain.os,
        "clang": toolchain.has_clang,
        "host-clang": toolchain.clang,
        f"compiler-{toolchain.compiler.name}": True,
        "patch": toolchain.is_patch,
        "prefer": toolchain.release and "prefer" in toolchain.release.pins,
        "ready": toolchain.image or toolchain.on_host,
        "extras": needs.packages or needs.pip or needs.untrimmed,
        "bundling": needs.bundling,
        "cupy": cupy,
        "python": cupy or needs.pip,
    }
    chosen = {flag for flag, applies in optional.items() if applies}
    return {toolchain.vendor, *recipe.flags, *chosen}


def _values(toolchain: Toolchain, recipe: _Recipe) -> dict[str, str]:
    """What fills a recipe's `{names}`. The row's axes win over the release, and that over the recipe."""
    values = {"version": toolchain.version, "major": toolchain.version.partition(".")[0]}
    if release := toolchain.release:
        values["release"] = release.version
        if release.newest_gcc:
            values["gcc"] = str(release.newest_gcc)
        values |= recipe.defaults | release.pins
    axes = {
        "gcc": toolchain.gcc,
        "clang": toolchain.clang,
        "cusparse": toolchain.cusparse,
        "hip": toolchain.hip,
    }
    # A distribution's default compiler is `g++`, and its others are like `g++-13`.
    values |= {f"{name}_suffix": f"-{axes[name]}" if axes[name] else "" for name in ("gcc", "clang")}
    return _read("common").defaults | values | {name: value for name, value in axes.items() if value}


def _fill(text: str, values: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        # {prefix} stays, since it differs between the runtimes.
        if match[1] not in values and match[1] != "prefix":
            raise UsageError(
                f"the recipe for {values['version']} needs `{match[1]}` in its release's `pins`."
            )
        return values.get(match[1], match[0])

    return re.sub(r"\{([a-z_]+)\}", value, text)


def _add(plan: InstallPlan, part: _Part, values: Mapping[str, str]) -> None:
    plan.base = part.base or plan.base
    for field in Contents.__struct_fields__:
        ours, added = getattr(plan, field), getattr(part, field)
        if isinstance(added, list):
            ours += [_fill(text, values) for text in added]
        elif field == "paths":
            for name, folders in added.items():
                ours[name] = [*ours.get(name, []), *(_fill(folder, values) for folder in folders)]
        else:
            ours |= {_fill(name, values): _fill(text, values) for name, text in added.items()}


def _key(toolchain: Toolchain, needs: Needs) -> str:
    """Such as `cuda-12.9 + cupy + pip:pytest`."""
    if toolchain.image:
        words = [f"{toolchain.name} in {toolchain.image}"]
    elif toolchain.on_host:
        words = [f"{toolchain.name} in host"]
    else:
        words = [toolchain.name]
    if needs.cupy:
        words.append("cupy")
    if needs.bundling:
        words.append("bundling")
    words += sorted(needs.packages)
    words += sorted(f"pip:{spec}" for spec in needs.pip)
    return " + ".join(words)


def _check_specs(needs: Needs) -> None:
    for key, specs, form in (("packages", needs.packages, _PACKAGE_SPEC), ("pip", needs.pip, _PIP_SPEC)):
        for spec in specs:
            if not form.fullmatch(spec):
                raise UsageError(
                    f"`{key}`: {spec!r} is not a name with an optional version, like 'numpy>=2'. "
                    "Install paths and URLs in the suite's `build`."
                )
