"""Read what a build made."""

from collections.abc import Sequence
from functools import cache
from importlib import resources
from pathlib import Path

import msgspec

from workbench.cache import ContentStore
from workbench.errors import Unavailable
from workbench.hashing import digest
from workbench.matrix.features import agree
from workbench.matrix.model import Toolchain
from workbench.results.build import BuildEvidence
from workbench.results.kernels import Inventory, built_only_for_others

_FILE = "inventory.json"


def inventory_of(files: Sequence[Path], root: Path, store: ContentStore) -> Inventory:
    """An inventory follows from the files and from our reader alone, so it is cached like a product."""

    def read(folder: Path) -> None:
        from workbench.binaries.inventory import read_inventory

        (folder / _FILE).write_bytes(msgspec.json.encode(read_inventory(files, root)))

    stamps = [(bytes(path), path.lstat().st_size, path.lstat().st_mtime_ns) for path in files]
    folder = store.get(digest("inventory", stamps, _reader_digest()), read)
    return msgspec.json.decode((folder / _FILE).read_bytes(), type=Inventory)


def foreign_compiler(inventory: Inventory, toolchain: Toolchain, own_version: str | None) -> str | None:
    """Such as `nvcc 12.4`, if another release made an object's kernels, or all kernels, or all files.

    Libraries and programs may also hold a vendor's kernels, which any release may have made.
    """
    if not own_version:
        return None
    compiler = toolchain.compiler.producer

    def foreign(producers: Sequence[tuple[str, str]]) -> str | None:
        versions = [version for name, version in producers if name == compiler]
        if not versions or any(agree(version, own_version) for version in versions):
            return None
        return f"{compiler} {versions[0]}"

    for origin in inventory.origins:
        if origin.is_object and (other := foreign(origin.producers)):
            return f"{other} (in {origin.place})"
    of_kernels = [producer for origin in inventory.origins for producer in origin.producers]
    return foreign(of_kernels) or foreign(inventory.producers)


def why_not_compiled(inventory: Inventory, toolchain: Toolchain, own_version: str | None) -> str | None:
    """`own_version` is what the toolchain's compiler writes into the files that it makes."""
    program = toolchain.compiler.program
    if foreign := foreign_compiler(inventory, toolchain, own_version):
        return (
            f"its code was compiled by {foreign}, which is not {toolchain.name}'s. Use the {program} on PATH."
        )
    if not own_version or not any(name == toolchain.compiler.producer for name, _ in inventory.producers):
        return (
            f"its build left no file that {program} compiled as {toolchain.record.title} code. "
            f"Check that the build turns {toolchain.record.title} on, and keeps its objects or libraries."
        )
    return None


def require_architecture(evidence: BuildEvidence) -> None:
    """Without a GPU, nothing else shows that the build heeded the row's `arch`."""
    arch, inventory = evidence.row_arch, evidence.inventory
    if arch and inventory and (others := built_only_for_others(inventory, arch)):
        raise Unavailable(
            f"The row names {arch}, and its kernels were compiled only for {', '.join(others)}. "
            "Pass $WORKBENCH_ARCH to the build."
        )


def require_compiled_file(evidence: BuildEvidence) -> None:
    """On a row that runs nothing, what the build left is all the evidence there is."""
    if evidence.not_compiled and evidence.inventory and not evidence.inventory.size_bytes:
        raise Unavailable(f"It is to be compiled only, and nothing was: {evidence.not_compiled}")


@cache
def _reader_digest() -> str:
    package = resources.files("workbench") / "binaries"
    return digest({file.name: file.read_bytes() for file in package.iterdir() if file.is_file()})
