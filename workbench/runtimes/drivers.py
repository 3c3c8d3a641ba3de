"""Where the GPU drivers' libraries are on this host.

Some hosts, such as GKE and Colab, name them only in `LD_LIBRARY_PATH`. Those folders may also hold a
toolkit's libraries, which must never shadow the toolchain's, so the driver's are picked out by name.
"""

from pathlib import Path

from workbench.cache import Cache
from workbench.hashing import digest
from workbench.vendors import VENDORS
from workbench.vendors.host import LIBRARY_VERSION, libraries_known_to_loader, libraries_on_callers_path

_WSL_LIBRARIES = rf"lib(dxcore|d3d12|d3d12core|nvdxgdmal){LIBRARY_VERSION}"


def driver_links(cache: Cache) -> Path | None:
    """A folder of links to the libraries that a command would lose with the caller's search path."""
    pattern = "|".join(
        [_WSL_LIBRARIES, *filter(None, (record.gpus.libraries for record in VENDORS.values()))]
    )
    libraries = libraries_on_callers_path(pattern)
    if libraries:
        for name in libraries_known_to_loader(pattern):
            libraries.pop(name, None)
    if not libraries:
        return None
    folder = cache.toolchains / f"driver-{digest(sorted(map(bytes, libraries.values())))}"
    with cache.making(folder.name):
        folder.mkdir(exist_ok=True)
        for name, path in libraries.items():
            if not (folder / name).is_symlink():
                (folder / name).symlink_to(path)
    return folder
