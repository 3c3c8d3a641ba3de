"""Relates files to each other: what a kernel uses of other objects, and what was only a step on the way."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from workbench.binaries.contents import DeviceExport, FileContents, FoundKernel
from workbench.binaries.identity import fingerprint
from workbench.binaries.names import stable_name
from workbench.binaries.ptx import virtual_arch
from workbench.results.kernels import Kernel

ADDRESS_TAKEN = "(functions whose address is taken)"
"""Every relocatable kernel imports this name, since it may be handed a pointer to any of them."""
_FROM_THE_DRIVER = frozenset((ADDRESS_TAKEN, "vprintf", "malloc", "free", "__assertfail"))
_DRIVER_PREFIXES = ("__cuda_syscall", "__UFT", "__UDT")


class DeviceLinker:
    def __init__(self, files: Sequence[FileContents]) -> None:
        self._exports: dict[tuple[str, str], set[DeviceExport]] = defaultdict(set)
        # By name and architecture, then by linked code: how many objects went into that code.
        self._linked: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        self._linked_hip_units: set[str] = set()
        self._ir_digests: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._bare_cubins: set[tuple[str, str, str]] = set()
        for file in files:
            for export in file.exports:
                self._exports[export.arch, export.name].add(export)
            if file.hip_units and any(found.kernel.digest for found in file.kernels):
                self._linked_hip_units |= file.hip_units
            for found in file.kernels:
                self._note(file, found)

    def kernels_of(self, file: FileContents) -> Iterator[Kernel]:
        for found in file.kernels:
            if found.imports:
                yield self._with_imports(found)
            elif not (self._went_into_a_link(file, found) or self._went_into_a_cubin(file, found.kernel)):
                yield found.kernel

    def _note(self, file: FileContents, found: FoundKernel) -> None:
        kernel = found.kernel
        if found.ir_digest:
            self._ir_digests[kernel.name, kernel.arch].add(found.ir_digest)
        if kernel.digest and kernel.linked:
            objects = self._linked[kernel.name, kernel.arch]
            objects[kernel.digest] = max(objects[kernel.digest], file.sycl_objects[kernel.name], 1)
        if kernel.digest and file.place.endswith(".cubin"):
            self._bare_cubins.add((_stem(file.place), kernel.name, virtual_arch(kernel.arch)))

    def _is_linked(self, kernel: Kernel) -> bool:
        return (kernel.name, kernel.arch) in self._linked

    def _went_into_a_link(self, file: FileContents, found: FoundKernel) -> bool:
        """A linked kernel of the same name is not enough: it may have come from another object."""
        if not (found.ir_digest and self._is_linked(found.kernel)):
            return False
        if file.hip_units:
            return file.hip_units <= self._linked_hip_units
        key = (found.kernel.name, found.kernel.arch)
        return len(self._ir_digests[key]) <= self._linked[key].total()

    def _went_into_a_cubin(self, file: FileContents, kernel: Kernel) -> bool:
        """`nvcc --keep` leaves `k.ptx` beside the `k.sm_80.cubin` that it made from it."""
        if not file.place.endswith(".ptx"):
            return False
        return (_stem(file.place), kernel.name, kernel.arch) in self._bare_cubins

    def _with_imports(self, found: FoundKernel) -> Kernel:
        kernel = found.kernel
        waiting = set(found.imports)
        seen = set()
        definitions = set()
        missing = []
        while waiting:
            name = waiting.pop()
            seen.add(name)
            # Which of several definitions the linker takes is not known, so all of them count.
            exports = self._exports.get((kernel.arch, name), ())
            for export in exports:
                definitions.add((stable_name(name), export.digest))
                waiting |= export.imports - seen
            if not exports and name not in _FROM_THE_DRIVER and not name.startswith(_DRIVER_PREFIXES):
                missing.append(stable_name(name))
        if missing and not self._is_linked(kernel):
            why = f"it is not linked, and uses {min(missing)}, which none of the files defines"
            return Kernel(name=kernel.name, arch=kernel.arch, unread=why, linked=False)
        return replace(kernel, digest=fingerprint(b"", kernel.digest, sorted(definitions)))


def _stem(place: str) -> str:
    return re.sub(r"(\.(compute|sm)_\w+)*\.(ptx|cubin)$", "", place)
