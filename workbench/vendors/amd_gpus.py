"""AMD's GPUs, through the kernel's compute driver."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from workbench.errors import Unavailable
from workbench.vendors import host
from workbench.vendors.records import Gpu, GpuDriver, Passthrough

_PCI_VENDOR = "0x1002"


def _find() -> list[Gpu]:
    """The compute agents that the kernel driver lists, in the order in which ROCm numbers them."""
    nodes = sorted((host.SYS / "class/kfd/kfd/topology/nodes").glob("*"), key=lambda node: int(node.name))
    agents = [facts for facts in map(_kfd_properties, nodes) if facts.get("simd_count")]
    if not agents and not host.pci_gpus(_PCI_VENDOR):
        return []
    if not agents:
        raise Unavailable(
            "an AMD GPU is here, but its compute driver is not. "
            "Load the amdgpu module, or set ROCR_VISIBLE_DEVICES= to go without."
        )
    usable = [
        facts for facts in agents if host.is_accessible(host.DEV / f"dri/renderD{facts['drm_render_minor']}")
    ]
    if not usable or not host.is_accessible(host.DEV / "kfd"):
        raise host.no_access("AMD", "/dev/kfd and /dev/dri", "ROCR_VISIBLE_DEVICES")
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
    version = host.SYS / "module/amdgpu/version"
    driver = version.read_text().strip() if version.exists() else None
    return Gpu("rocm", index, address, f"AMD {architecture}", architecture, driver)


def _passthrough(gpus: Sequence[Gpu], _: Mapping[str, Any]) -> Passthrough:
    # A GPU whose node is absent is not counted, so no mask is needed.
    nodes = [node for gpu in gpus if (node := host.render_node(gpu.identity))]
    return Passthrough(nodes=[host.DEV / "kfd", *nodes])


AMD_GPUS = GpuDriver(
    find=_find,
    masks=(("ROCR_VISIBLE_DEVICES",), ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")),
    confine=lambda gpus: {"ROCR_VISIBLE_DEVICES": ",".join(str(gpu.index) for gpu in gpus)},
    hide={"ROCR_VISIBLE_DEVICES": ""},
    passthrough=_passthrough,
    percent_busy=host.percent_busy,
)
