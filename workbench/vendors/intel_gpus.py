"""Intel's discrete GPUs, through Level Zero."""

from collections.abc import Mapping, Sequence
from typing import Any

from workbench.vendors import host
from workbench.vendors.amd_gpus import AMD_GPUS
from workbench.vendors.nvidia_gpus import NVIDIA_GPUS
from workbench.vendors.records import DRIVER_FOLDER, Gpu, GpuDriver, Passthrough

_PCI_VENDOR = "0x8086"
_LIBRARIES = (
    r"lib(ze_(loader|intel_gpu|tracing_layer|validation_layer)|igc|igdfcl|igdrcl|iga64|igdgmm"
    rf"|opencl-clang\d*){host.LIBRARY_VERSION}"
)


def _find() -> list[Gpu]:
    # Graphics built into the processor sit on bus 0. Counting them would give most laptops a GPU cell.
    cards = [card for card in host.pci_gpus(_PCI_VENDOR) if card.name.split(":")[1] != "00"]
    cards = [card for card in cards if (card / "class").read_text().startswith(host.DISPLAY_CLASS)]
    gpus: list[Gpu] = []
    for card in cards:
        node = host.render_node(card.name)
        if node and host.is_accessible(node):
            model = (card / "device").read_text().strip()
            gpus.append(Gpu("oneapi", len(gpus), card.name, f"Intel GPU {model}"))
    if cards and not gpus:
        raise host.no_access("Intel", "/dev/dri", "ZE_AFFINITY_MASK")
    return gpus


def _confine(gpus: Sequence[Gpu]) -> dict[str, str]:
    mask = ",".join(str(gpu.index) for gpu in gpus)
    # SYCL can drive other vendors' GPUs too.
    return {
        "ZE_AFFINITY_MASK": mask,
        "ZE_ENABLE_PCI_ID_DEVICE_ORDER": "1",
        **NVIDIA_GPUS.hide,
        **AMD_GPUS.hide,
    }


def _passthrough(gpus: Sequence[Gpu], _: Mapping[str, Any]) -> Passthrough:
    nodes = [node for gpu in gpus if (node := host.render_node(gpu.identity))]
    libraries = host.libraries_for_container(_LIBRARIES)
    return Passthrough({"LD_LIBRARY_PATH": DRIVER_FOLDER}, nodes=nodes, libraries=libraries)


INTEL_GPUS = GpuDriver(
    find=_find,
    masks=(("ZE_AFFINITY_MASK",),),
    confine=_confine,
    passthrough=_passthrough,
    libraries=_LIBRARIES,
    percent_busy=host.percent_busy,
)
