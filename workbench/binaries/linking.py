"""Completes the identity of kernels that use functions or variables of other objects."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from workbench.binaries.contents import DeviceExport, FileContents, FoundKernel
from workbench.binaries.identity import fingerprint
from workbench.binaries.names import stable_name
from workbench.results.kernels import Kernel

ADDRESS_TAKEN = "(functions whose address is taken)"
"""Every relocatable kernel imports this name, since it may be handed a pointer to any of them."""
_FROM_THE_DRIVER = frozenset((ADDRESS_TAKEN, "vprintf", "malloc", "free", "__assertfail"))
_DRIVER_PREFIXES = ("__cuda_syscall", "__UFT", "__UDT")


class DeviceLinker:
    def __init__(self, files: Sequence[FileContents]) -> None:
        self._exports: dict[tuple[str, str], set[DeviceExport]] = defaultdict(set)
        self._linked: set[tuple[str, str]] = set()
        for file in files:
            for export in file.exports:
                self._exports[export.arch, export.name].add(export)
            for found in file.kernels:
                if found.kernel.digest and found.kernel.linked:
                    self._linked.add((found.kernel.name, found.kernel.arch))

    def kernels_of(self, file: FileContents) -> Iterator[Kernel]:
        for found in file.kernels:
            if found.imports:
                yield self._with_imports(found)
            elif not (found.awaits_link and self._is_linked(found.kernel)):
                yield found.kernel

    def _is_linked(self, kernel: Kernel) -> bool:
        return (kernel.name, kernel.arch) in self._linked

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
