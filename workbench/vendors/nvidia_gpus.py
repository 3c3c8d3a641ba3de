"""NVIDIA's GPUs, through nvidia-smi."""

import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.errors import Unavailable
from workbench.vendors import host
from workbench.vendors.records import DRIVER_FOLDER, DeviceRequest, Gpu, GpuDriver, Passthrough

CDI_FOLDERS = (Path("/etc/cdi"), Path("/var/run/cdi"))
_PCI_VENDOR = "0x10de"
_LIBRARIES = rf"lib(cuda|cudadebugger|nvcuvid|nvoptix|nvidia-[\w-]+){host.LIBRARY_VERSION}"
# NVML's reasons. Its power cap is left out: that is how a healthy GPU runs under load.
_THROTTLES = {0x08: "a hardware slowdown", 0x20: "heat", 0x40: "heat", 0x80: "the power brake"}


def _find() -> list[Gpu]:
    present = (host.DEV / "nvidiactl").exists() or bool(host.pci_gpus(_PCI_VENDOR))
    # WSL has neither a PCI entry nor NVIDIA's device nodes.
    in_wsl = (host.DEV / "dxg").exists() and shutil.which("nvidia-smi")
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


def _named_by(entry: str, gpus: Sequence[Gpu]) -> list[Gpu]:
    """The start of a UUID, or a MIG instance."""
    if entry.startswith("GPU-"):
        return [gpu for gpu in gpus if gpu.identity.startswith(entry)]
    return _mig_instance(gpus, entry) if entry.startswith("MIG-") else []


def _mig_instance(gpus: Sequence[Gpu], identity: str) -> list[Gpu]:
    """nvidia-smi lists each instance under its GPU."""
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False).stdout
    before, found, _ = listed.partition(f"{identity})")
    listed_before = [gpu for gpu in gpus if gpu.identity in before]
    if not found or not listed_before:
        return []
    parent = listed_before[-1]
    return [replace(parent, identity=identity, name=f"{parent.name} (MIG)")]


def _confine(gpus: Sequence[Gpu]) -> dict[str, str]:
    return {"CUDA_VISIBLE_DEVICES": ",".join(gpu.identity for gpu in gpus)}


def _passthrough(gpus: Sequence[Gpu], engine: Mapping[str, Any]) -> Passthrough:
    identities = [gpu.identity for gpu in gpus]
    variables = _confine(gpus)
    podman = "Rootless" in engine  # Only Podman's answer has this key.
    has_toolkit = "nvidia" in engine.get("Runtimes", ()) or shutil.which("nvidia-container-runtime-hook")
    if has_toolkit and not podman:
        request = DeviceRequest(device_ids=identities, capabilities=[["gpu"]])
        return Passthrough(variables | {"NVIDIA_DRIVER_CAPABILITIES": "compute,utility"}, [request])
    variables["NVIDIA_VISIBLE_DEVICES"] = "void"
    if (podman or engine.get("CDISpecDirs")) and _described_by_cdi(identities):
        names = [f"nvidia.com/gpu={identity}" for identity in identities]
        return Passthrough(variables, [DeviceRequest(driver="cdi", device_ids=names)])
    libraries = host.libraries_for_container(_LIBRARIES)
    if f"{DRIVER_FOLDER}/libcuda.so.1" not in libraries:
        raise Unavailable(
            "libcuda.so.1 is not on this host. Install NVIDIA's driver or its Container Toolkit."
        )
    nodes = sorted(node for node in host.DEV.glob("nvidia*") if not node.is_dir())
    return Passthrough(variables | {"LD_LIBRARY_PATH": DRIVER_FOLDER}, nodes=nodes, libraries=libraries)


def _described_by_cdi(identities: Sequence[str]) -> bool:
    specs = ""
    for folder in CDI_FOLDERS:
        specs += "".join(spec.read_text() for spec in folder.glob("*nvidia*"))
    return all(identity in specs for identity in identities)


def _throttled_by(gpu: Gpu) -> str | None:
    reasons = _ask(gpu, "clocks_throttle_reasons.active")
    return next((reason for bit, reason in _THROTTLES.items() if reasons & bit), None)


def _ask(gpu: Gpu, field: str) -> int:
    """0 when the driver does not say, as under MIG; the noise then has to show the trouble."""
    query = ["nvidia-smi", f"--id={gpu.identity}", f"--query-gpu={field}", "--format=csv,noheader,nounits"]
    try:
        return int(subprocess.run(query, capture_output=True, text=True, timeout=60, check=True).stdout, 0)
    except (OSError, subprocess.SubprocessError, ValueError):
        return 0


NVIDIA_GPUS = GpuDriver(
    find=_find,
    masks=(("CUDA_VISIBLE_DEVICES",),),
    named_by=_named_by,
    confine=_confine,
    hide={"CUDA_VISIBLE_DEVICES": ""},
    passthrough=_passthrough,
    hide_in_container={"NVIDIA_VISIBLE_DEVICES": "void"},
    libraries=_LIBRARIES,
    percent_busy=lambda gpu: _ask(gpu, "utilization.gpu"),
    throttled_by=_throttled_by,
)
