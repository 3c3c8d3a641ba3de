"""Which GPUs this host has, and how a process or a container is confined to some of them."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from workbench.errors import Unavailable
from workbench.vendors import VENDORS
from workbench.vendors.records import Gpu, GpuDriver, Passthrough, Vendor


def discover(vendor: Vendor) -> list[Gpu]:
    """The GPUs that the caller may use. Raises `Unavailable` if one is there but cannot be used."""
    driver = VENDORS[vendor].gpus
    masks = []
    for names in driver.masks:
        masks += [os.environ[name] for name in names if name in os.environ][:1]
    if "" in masks or "-1" in masks:
        return []
    gpus = driver.find()
    for mask in masks:
        gpus = _masked(gpus, mask, driver)
    return gpus


def confining_variables(gpus: Sequence[Gpu]) -> dict[str, str]:
    """Variables under which a process on this host sees these GPUs and no other."""
    if gpus:
        return VENDORS[gpus[0].vendor].gpus.confine(gpus)
    return {name: value for record in VENDORS.values() for name, value in record.gpus.hide.items()}


def passthrough(gpus: Sequence[Gpu], engine: Mapping[str, Any]) -> Passthrough:
    """`engine` is what the container engine says of itself."""
    if gpus:
        return VENDORS[gpus[0].vendor].gpus.passthrough(gpus, engine)
    drivers = (record.gpus for record in VENDORS.values())
    return Passthrough(
        {name: value for driver in drivers for name, value in driver.hide_in_container.items()}
    )


def _masked(gpus: list[Gpu], mask: str, driver: GpuDriver) -> list[Gpu]:
    if not gpus:
        return []
    chosen = []
    for entry in map(str.strip, mask.split(",")):
        found = [gpu for position, gpu in enumerate(gpus) if entry == str(position)]
        found = found or driver.named_by(entry, gpus)
        if len(found) != 1:
            raise Unavailable(
                f"{driver.masks[-1][0]} or its kin names {entry!r}, which is not one GPU here. "
                f"Use a number from 0 to {len(gpus) - 1}."
            )
        if found[0] not in chosen:
            chosen.append(found[0])
    return chosen
