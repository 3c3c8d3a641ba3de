"""Bring images/catalog.toml up to date with the vendors' packages and compilers.

Needs Debian, the network and `pip install '.[index]'`. From the repository's root:

    python -m tools.refresh_catalog --cache FOLDER --pypi URL

Then run tools.index_api with the same options, which fills in the libraries' versions. Drivers' versions
and the vendors' images are in no package, so a new release takes them from the last, to be checked by hand.
"""

import asyncio
import re
import subprocess
from collections import defaultdict
from collections.abc import Mapping

import rattler
from packaging.version import Version

from tools.catalog_file import CatalogFile
from tools.index_api.packages import Packages, packages_from_command_line
from tools.index_api.releases import cuda_pins
from workbench.paths import IMAGES

_FIRST_WITHOUT_COMPILER = 2026
_CONDA_PINS = {"nvcc": "cuda-nvcc-impl", "cudart": "cuda-cudart", "cusparse": "libcusparse"}


def refresh_cuda(file: CatalogFile, packages: Packages) -> None:
    in_conda = {name: _conda_versions(package) for name, package in _CONDA_PINS.items()}
    newest: dict[str, dict[str, str]] = {}
    conda_patches: dict[str, dict[str, dict[str, str]]] = defaultdict(dict)
    for patch, wheels in cuda_pins(packages).items():
        release = patch.rpartition(".")[0]
        file.add_patch("cuda", patch, {})
        newest[release] = wheels
        pins = {
            name: wheels[_wheel(wheels, stem)].strip("=*.")
            for name, stem in (("nvcc", "cuda-nvcc"), ("cudart", "cuda-runtime"), ("cusparse", "cusparse"))
        }
        if all(version in in_conda[name] for name, version in pins.items()):
            conda_patches[release][patch] = {"nvcc": pins["nvcc"], "cudart": pins["cudart"]}
    for release, wheels in newest.items():
        for key, major in _newest_host_compilers(packages, wheels).items():
            file.put("cuda", release, key, major)
        listed = file.release("cuda", release)
        if listed.patch_recipe:  # Older wheels hold no compiler.
            file.put("cuda", release, "architectures", _architectures(packages, wheels))
        elif listed.recipe == "cuda-conda" and "cusparse" not in listed.pins:
            for patch, pins in conda_patches[release].items():
                file.put("cuda", release, f'patch_pins."{patch}"', pins)


def refresh_oneapi(file: CatalogFile, packages: Packages) -> None:
    """A new oneMKL is listed at once, and gets its recipe when its SYCL library follows."""
    with_sycl = {f"{found.major}.{found.minor}" for found in packages.wheel_versions("onemkl-sycl-sparse")}
    for version in packages.wheel_versions("mkl"):
        release = f"{version.major}.{version.minor}"
        if version.major < _FIRST_WITHOUT_COMPILER:
            continue
        # SYCL's runtime is numbered as the compiler is.
        compiler = packages.newest_wheel("intel-sycl-rt", f"<={version},=={release}.*") or version
        file.add_patch("oneapi", str(version), {"mkl": str(version), "icpx": str(compiler)})
        if file.release("oneapi", release).recipe in (None, "oneapi-wheels"):
            file.put("oneapi", release, "recipe", "oneapi-wheels" if release in with_sycl else None)
            file.put("oneapi", release, "recipe_compiler", "g++" if release in with_sycl else None)


def check_rocm(file: CatalogFile, packages: Packages) -> None:
    for release in file.catalog.releases("rocm"):
        if suite := release.pins.get("prefer") or release.pins.get("suite"):
            held, _ = packages.debian(suite, "libamdhip64-dev")
            if not held.startswith(f"{release.version}."):
                print(f"Debian's {suite} now has ROCm {held}: move the recipe from {release.version} to it.")


def _wheel(wheels: Mapping[str, str], stem: str) -> str:
    return next(name for name in wheels if re.fullmatch(rf"nvidia-{stem}(-cu\d+)?", name))


def _pinned(packages: Packages, wheels: Mapping[str, str], stem: str) -> tuple[str, Version]:
    name = _wheel(wheels, stem)
    version = packages.newest_wheel(name, wheels[name])
    if version is None:
        raise SystemExit(f"the index has no {name}{wheels[name]}")
    return name, version


def _newest_host_compilers(packages: Packages, wheels: Mapping[str, str]) -> dict[str, int]:
    """From the header that refuses later ones."""
    stem = "cuda-crt" if "nvidia-cuda-crt" in wheels else "cuda-nvcc"
    header = packages.wheel(*_pinned(packages, wheels, stem)) / "crt/host_config.h"
    (limit,) = re.findall(r"#if __GNUC__ > (\d+)\s+#error -- unsupported GNU", header.read_text())
    (refused,) = re.findall(r"clang version must be less than (\d+)", header.read_text())
    return {"newest_gcc": int(limit), "newest_clang": int(refused) - 1}


def _architectures(packages: Packages, wheels: Mapping[str, str]) -> list[str]:
    nvcc = packages.program(*_pinned(packages, wheels, "cuda-nvcc"), "bin/nvcc")
    said = subprocess.run([nvcc, "--list-gpu-code"], check=True, capture_output=True, text=True).stdout
    return sorted(re.findall(r"(?m)^sm_\d+$", said), key=lambda arch: int(arch.removeprefix("sm_")))


def _conda_versions(name: str) -> set[str]:
    query = rattler.Gateway().query(["conda-forge"], ["linux-64"], [name], recursive=False)
    return {str(record.version) for records in asyncio.run(query) for record in records}


def main() -> None:
    packages = packages_from_command_line(__doc__)
    path = IMAGES / "catalog.toml"
    file = CatalogFile(path.read_text())
    refresh_cuda(file, packages)
    refresh_oneapi(file, packages)
    path.write_text(file.text)
    check_rocm(file, packages)


if __name__ == "__main__":
    main()
