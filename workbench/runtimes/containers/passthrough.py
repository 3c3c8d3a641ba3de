"""What a container needs to use a GPU. Engines may ignore a request, so each cell confirms its device."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from docker.types import DeviceRequest

from workbench.errors import Unavailable
from workbench.runtimes import gpus as host
from workbench.runtimes.drivers import INTEL_LIBRARIES, NVIDIA_LIBRARIES, driver_libraries
from workbench.runtimes.interface import Gpu

CDI_FOLDERS = (Path("/etc/cdi"), Path("/var/run/cdi"))
_DRIVER = "/opt/driver"


@dataclass(frozen=True)
class Passthrough:
    variables: Mapping[str, str] = field(default_factory=dict)
    requests: Sequence[DeviceRequest] = ()
    nodes: Sequence[Path] = ()
    libraries: Mapping[str, Path] = field(default_factory=dict)
    """The host's files, by their path in the container."""


def passthrough(gpus: Sequence[Gpu], engine: Mapping[str, Any]) -> Passthrough:
    if not gpus:
        return Passthrough({"NVIDIA_VISIBLE_DEVICES": "void"})
    if gpus[0].vendor == "cuda":
        return _nvidia(gpus, engine)
    # A GPU whose node is absent is not counted, so no mask is needed.
    nodes = [node for gpu in gpus if (node := host.render_node(gpu.identity))]
    if gpus[0].vendor == "rocm":
        return Passthrough(nodes=[host.DEV / "kfd", *nodes])
    return Passthrough({"LD_LIBRARY_PATH": _DRIVER}, nodes=nodes, libraries=_libraries(INTEL_LIBRARIES))


def _nvidia(gpus: Sequence[Gpu], engine: Mapping[str, Any]) -> Passthrough:
    identities = [gpu.identity for gpu in gpus]
    variables = host.confining_variables(gpus)
    podman = "Rootless" in engine  # Only Podman's answer has this key.
    has_toolkit = "nvidia" in engine.get("Runtimes", ()) or shutil.which("nvidia-container-runtime-hook")
    if has_toolkit and not podman:
        request = DeviceRequest(device_ids=identities, capabilities=[["gpu"]])
        return Passthrough(variables | {"NVIDIA_DRIVER_CAPABILITIES": "compute,utility"}, [request])
    variables["NVIDIA_VISIBLE_DEVICES"] = "void"
    if (podman or engine.get("CDISpecDirs")) and _described_by_cdi(identities):
        names = [f"nvidia.com/gpu={identity}" for identity in identities]
        return Passthrough(variables, [DeviceRequest(driver="cdi", device_ids=names)])
    libraries = _libraries(NVIDIA_LIBRARIES)
    if f"{_DRIVER}/libcuda.so.1" not in libraries:
        raise Unavailable(
            "libcuda.so.1 is not on this host. Install NVIDIA's driver or its Container Toolkit."
        )
    nodes = sorted(node for node in host.DEV.glob("nvidia*") if not node.is_dir())
    return Passthrough(variables | {"LD_LIBRARY_PATH": _DRIVER}, nodes=nodes, libraries=libraries)


def _described_by_cdi(identities: Sequence[str]) -> bool:
    specs = ""
    for folder in CDI_FOLDERS:
        specs += "".join(spec.read_text() for spec in folder.glob("*nvidia*"))
    return all(identity in specs for identity in identities)


def _libraries(pattern: str) -> dict[str, Path]:
    return {f"{_DRIVER}/{name}": path for name, path in driver_libraries(pattern).items()}
