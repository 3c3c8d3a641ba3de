"""Add a row's `packages` and `versions` to what its suite needs."""

import re
from dataclasses import replace

from workbench.matrix.model import Cell
from workbench.runtimes.interface import Needs, Pin
from workbench.runtimes.plan import canonical
from workbench.runtimes.recipes import package_name


def with_row(needs: Needs, cell: Cell) -> Needs:
    """A version in `versions` replaces any range that a list gives for its package."""
    packages, pip = list(needs.packages), list(needs.pip)
    for spec in cell.packages:
        specs = pip if spec.startswith("pip:") else packages
        if spec.removeprefix("pip:") not in specs:
            specs.append(spec.removeprefix("pip:"))
    pins = []
    for key, version in cell.versions:
        name = key.removeprefix("pip:")
        in_pip = [spec for spec in pip if _pip_name(spec) == canonical(name)]
        is_wheel = bool(in_pip) or key.startswith("pip:")
        if is_wheel:
            extras = "".join(re.findall(r"\[.*\]", in_pip[0])) if in_pip else ""
            pip = [*(spec for spec in pip if spec not in in_pip), f"{name}{extras}=={version}.*"]
        else:
            packages = [*(spec for spec in packages if package_name(spec) != name), f"{name} {version}.*"]
        pins.append(Pin(name, version, is_wheel))
    return replace(needs, packages=tuple(packages), pip=tuple(pip), pins=tuple(pins))


def _pip_name(spec: str) -> str:
    return canonical(package_name(spec).partition("[")[0])
