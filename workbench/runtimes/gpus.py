"""Which GPUs this host has, and how a process is confined to some of them."""

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from workbench.catalog import Vendor
from workbench.errors import Unavailable
from workbench.runtimes.interface import Gpu

SYS = Path("/sys")
DEV = Path("/dev")
_PCI_VENDORS: dict[Vendor, str] = {"cuda": "0x10de", "rocm": "0x1002", "oneapi": "0x8086"}
_DISPLAY_CLASS, _ACCELERATOR_CLASS = "0x03", "0x12"
_MASKS: dict[Vendor, tuple[tuple[str, ...], ...]] = {
    "cuda": (("CUDA_VISIBLE_DEVICES",),),
    "rocm": (("ROCR_VISIBLE_DEVICES",), ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")),
    "oneapi": (("ZE_AFFINITY_MASK",),),
}
"""Masks apply one after the other; within a group, the first variable that is set counts."""


def discover(vendor: Vendor) -> list[Gpu]:
    """The GPUs that the caller may use. Raises `Unavailable` if one is there but cannot be used."""
    masks = _masks(vendor)
    if "" in masks or "-1" in masks:
        return []
    gpus = {"cuda": _nvidia, "rocm": _amd, "oneapi": _intel}[vendor]()
    for mask in masks:
        gpus = _masked(gpus, mask, vendor)
    return gpus


def confining_variables(gpus: Sequence[Gpu]) -> dict[str, str]:
    """Variables under which a process on this host sees these GPUs and no other."""
    indexes = ",".join(str(gpu.index) for gpu in gpus)
    hidden = {"CUDA_VISIBLE_DEVICES": "", "ROCR_VISIBLE_DEVICES": ""}
    match gpus[0].vendor if gpus else None:
        case "cuda":
            return {"CUDA_VISIBLE_DEVICES": ",".join(gpu.identity for gpu in gpus)}
        case "rocm":
            return {"ROCR_VISIBLE_DEVICES": indexes}
        case "oneapi":
            return {"ZE_AFFINITY_MASK": indexes, "ZE_ENABLE_PCI_ID_DEVICE_ORDER": "1"} | hidden
    return hidden


def render_node(address: str) -> Path | None:
    for node in (SYS / "bus/pci/devices" / address).glob("drm/renderD*"):
        return DEV / "dri" / node.name
    return None


def _masks(vendor: Vendor) -> list[str]:
    masks = []
    for names in _MASKS[vendor]:
        values = [os.environ[name] for name in names if name in os.environ]
        masks += values[:1]
    return masks


def _masked(gpus: list[Gpu], mask: str, vendor: Vendor) -> list[Gpu]:
    if not gpus:
        return []
    chosen = []
    for entry in map(str.strip, mask.split(",")):
        found = _named_by(entry, gpus)
        if len(found) != 1:
            raise Unavailable(
                f"{_MASKS[vendor][-1][0]} or its kin names {entry!r}, which is not one GPU here. "
                f"Use a number from 0 to {len(gpus) - 1}."
            )
        if found[0] not in chosen:
            chosen.append(found[0])
    return chosen


def _named_by(entry: str, gpus: list[Gpu]) -> list[Gpu]:
    """An entry of a mask is the start of a UUID, a MIG instance, or a position."""
    if entry.startswith("GPU-"):
        return [gpu for gpu in gpus if gpu.identity.startswith(entry)]
    if entry.startswith("MIG-"):
        return _mig_instance(gpus, entry)
    return [gpu for position, gpu in enumerate(gpus) if entry == str(position)]


def _mig_instance(gpus: list[Gpu], identity: str) -> list[Gpu]:
    """nvidia-smi lists each instance under its GPU."""
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False).stdout
    before, found, _ = listed.partition(f"{identity})")
    listed_before = [gpu for gpu in gpus if gpu.identity in before]
    if not found or not listed_before:
        return []
    parent = listed_before[-1]
    return [replace(parent, identity=identity, name=f"{parent.name} (MIG)")]


def _pci_gpus(vendor: Vendor) -> list[Path]:
    devices = []
    for device in sorted((SYS / "bus/pci/devices").glob("*")):
        is_vendors = (device / "vendor").read_text().strip() == _PCI_VENDORS[vendor]
        if is_vendors and (device / "class").read_text().startswith((_DISPLAY_CLASS, _ACCELERATOR_CLASS)):
            devices.append(device)
    return devices


def _nvidia() -> list[Gpu]:
    present = (DEV / "nvidiactl").exists() or bool(_pci_gpus("cuda"))
    # WSL has neither a PCI entry nor NVIDIA's device nodes.
    in_wsl = (DEV / "dxg").exists() and shutil.which("nvidia-smi")
    if not present and not in_wsl:
        return []
    remedy = "Install or reload NVIDIA's driver, or set CUDA_VISIBLE_DEVICES= to go without."
    query = ["nvidia-smi", "--query-gpu=uuid,compute_cap,driver_version,name", "--format=csv,noheader"]
    try:
        answer = subprocess.run(query, capture_output=True, text=True, timeout=60, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unavailable(f"an NVIDIA GPU is here, but nvidia-smi does not run: {error}. {remedy}") from error
    rows = [line.split(", ", 3) for line in answer.stdout.splitlines() if line.startswith("GPU-")]
    if answer.returncode or not rows:
        said = " ".join((answer.stdout + answer.stderr).split())
        raise Unavailable(f"an NVIDIA GPU is here, but nvidia-smi says: {said} {remedy}")
    gpus = []
    for index, (uuid, capability, driver, name) in enumerate(rows):
        architecture = f"sm_{capability.replace('.', '')}"
        gpus.append(Gpu("cuda", index, uuid, name, architecture, driver))
    return gpus


def _amd() -> list[Gpu]:
    """The compute agents that the kernel driver lists, in the order in which ROCm numbers them."""
    nodes = sorted((SYS / "class/kfd/kfd/topology/nodes").glob("*"), key=lambda node: int(node.name))
    agents = [facts for facts in map(_kfd_properties, nodes) if facts.get("simd_count")]
    if not agents and not _pci_gpus("rocm"):
        return []
    if not agents:
        raise Unavailable(
            "an AMD GPU is here, but its compute driver is not. "
            "Load the amdgpu module, or set ROCR_VISIBLE_DEVICES= to go without."
        )
    usable = [facts for facts in agents if _accessible(DEV / f"dri/renderD{facts['drm_render_minor']}")]
    if not usable or not _accessible(DEV / "kfd"):
        raise _no_access("AMD", "/dev/kfd and /dev/dri", "ROCR_VISIBLE_DEVICES")
    return [_amd_gpu(index, facts) for index, facts in enumerate(usable)]


def _kfd_properties(node: Path) -> dict[str, int]:
    try:
        lines = (node / "properties").read_text().splitlines()
    except PermissionError:  # A cgroup hides this GPU.
        return {}
    return {key: int(value) for key, value in map(str.split, lines)}


def _amd_gpu(index: int, facts: dict[str, int]) -> Gpu:
    # PCI packs the bus into 8 bits, the device into 5 and the function into 3.
    bus, slot = divmod(facts["location_id"], 256)
    device, function = divmod(slot, 8)
    address = f"{facts['domain']:04x}:{bus:02x}:{device:02x}.{function}"
    # Two decimal digits for each part: 90010 is gfx90a.
    major, rest = divmod(facts["gfx_target_version"], 10000)
    minor, stepping = divmod(rest, 100)
    architecture = f"gfx{major}{minor:x}{stepping:x}"
    version = SYS / "module/amdgpu/version"
    driver = version.read_text().strip() if version.exists() else None
    return Gpu("rocm", index, address, f"AMD {architecture}", architecture, driver)


def _intel() -> list[Gpu]:
    # Graphics built into the processor sit on bus 0. Counting them would give most laptops a GPU cell.
    cards = [card for card in _pci_gpus("oneapi") if card.name.split(":")[1] != "00"]
    cards = [card for card in cards if (card / "class").read_text().startswith(_DISPLAY_CLASS)]
    gpus: list[Gpu] = []
    for card in cards:
        node = render_node(card.name)
        if node and _accessible(node):
            model = (card / "device").read_text().strip()
            gpus.append(Gpu("oneapi", len(gpus), card.name, f"Intel GPU {model}"))
    if cards and not gpus:
        raise _no_access("Intel", "/dev/dri", "ZE_AFFINITY_MASK")
    return gpus


def _accessible(node: Path) -> bool:
    return os.access(node, os.R_OK | os.W_OK)


def _no_access(maker: str, nodes: str, mask: str) -> Unavailable:
    return Unavailable(
        f"an {maker} GPU is here, but you cannot open {nodes}. "
        f"Join the `render` group and log in again, or set {mask}= to go without."
    )
