"""Write images/headers.toml from the file lists of the vendors' packages. Needs Debian and the network.

python tests/diagnostics/survey_headers.py > images/headers.toml
"""

import asyncio
import itertools
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import rattler
import tomli_w
from packaging.version import Version
from rattler.package import PathsJson

HEADING = """\
# Which package holds each header, library (-lNAME) and CMake package (cmake:NAME) of a toolkit, for the notes
# on a failed build. tests/diagnostics/survey_headers.py writes this file from the packages' lists of files.
#
# A name that ends in / stands for all in that folder. `releases` are those that were read. `removed` lists
# what one of them had and the next lacks, and `moved` the folders that went into another in that step.
# Every toolchain has the packages that are `built_in`, so only what they lost is listed.
"""
BUILT_IN = ["cuda-cudart-dev_linux-64", "cuda-cccl_linux-64", "libamdhip64-dev"]
BUILT_IN += ["libcusparse-dev", "libhipsparse-dev", "librocsparse-dev"]
CONDA = {
    "cuda": "cuda-cudart-dev_linux-64 cuda-cccl_linux-64 libcusparse-dev libcublas-dev libcufft-dev "
    "libcurand-dev libcusolver-dev libnpp-dev libnvjpeg-dev libnvjitlink-dev libcufile-dev cuda-nvrtc-dev "
    "cuda-nvtx-dev cuda-nvml-dev cuda-cupti-dev cuda-profiler-api",
}
# These have versions of their own, so only the newest is read.
CONDA_APART = {"cuda": "nccl libcudnn-dev", "oneapi": "tbb-devel"}
DEBIAN = {
    "rocm": "libamdhip64-dev libhipsparse-dev librocsparse-dev libhipblas-dev librocblas-dev libhipfft-dev "
    "librocfft-dev libhiprand-dev librocrand-dev libhipsolver-dev librocsolver-dev libhipcub-dev "
    "librocprim-dev librocthrust-dev librccl-dev librocm-smi-dev",
}
SUITES = {"5.2": "bookworm", "5.7": "trixie", "6.4": "sid"}
PRIVATE = re.compile(r"detail|/__|/(system|specializations?|experimental|dispatch|agent)/|\.inl$")


def names_in(paths):
    """As a build asks for them."""
    names = set()
    for path in paths:
        if header := re.search(r"(?:^|/)include/(.*[^/])$", path):
            names.add(header[1])
        elif library := re.search(r"/lib([\w+-]+)\.(?:so|a)$", path):
            names.add(f"-l{library[1]}")
        elif config := re.search(r"/([\w-]+?)(?:-config|Config)\.cmake$", path):
            names.add(f"cmake:{config[1]}")
    return names


def abridged(names, gone):
    """Folders for their files, but for those that took the place of one at the top."""
    kept = set()
    for name in names:
        folder, _, rest = name.partition("/")
        if folder == "oneapi":
            folder, _, rest = f"oneapi/{rest.partition('/')[0]}", *rest.partition("/")[1:]
        kept.add(f"{folder}/" if rest else name)
        if rest in gone or rest.partition(".")[0] == folder:
            kept.add(name)
    return sorted(kept)


def describe(vendor, name, by_release):
    releases = sorted(by_release, key=Version)
    newest = by_release[releases[-1]]
    package = {"vendor": vendor, "name": name, "releases": releases}
    removed, moved, gone = [], [], set()
    for last, first_without in itertools.pairwise(releases):
        lost = by_release[last] - by_release[first_without] - newest
        homes = {file.partition("/")[2]: file.partition("/")[0] for file in by_release[first_without]}
        step = {"last": last, "first_without": first_without}
        folders = defaultdict(set)
        for file in lost:
            if "/" in file and file in homes:
                folders[homes[file]].add(file.partition("/")[0] + "/")
        moved += [{**step, "names": sorted(names), "into": home} for home, names in sorted(folders.items())]
        public = {file for file in lost if not PRIVATE.search(file) and not ("/" in file and file in homes)}
        if public:
            removed.append({**step, "names": sorted(public)})
        gone |= public
    if name in BUILT_IN:
        package["built_in"] = True
        package["holds"] = sorted(file for file in newest if "/" in file and file.partition("/")[2] in gone)
    else:
        package["holds"] = abridged(newest, gone)
    return package | {key: value for key, value in (("removed", removed), ("moved", moved)) if value}


async def conda_packages(scratch):
    client = rattler.Client.default_client()
    gateway = rattler.Gateway(scratch / "repodata", client=client)

    async def records_of(name):
        found = await gateway.query(["conda-forge"], ["linux-64", "noarch"], [name], recursive=False)
        return sorted((record for records in found for record in records), key=lambda record: record.version)

    async def contents(record):
        listing = await PathsJson.from_remote_url(client, record.url)
        return names_in(str(entry.relative_path) for entry in listing.paths)

    packages = []
    for vendor, names in CONDA.items():
        for name in names.split():
            newest = {}
            for record in await records_of(name):
                if release := re.search(r"cuda-version >=(\d+\.\d+)", " ".join(record.depends)):
                    newest[release[1]] = record
            by_release = {release: await contents(record) for release, record in newest.items()}
            packages.append(describe(vendor, name, by_release))
    for vendor, names in CONDA_APART.items():
        for name in names.split():
            if records := await records_of(name):
                holds = abridged(await contents(records[-1]), set())
                packages.append({"vendor": vendor, "name": name, "holds": holds})
    return packages


def output_of(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def debian_packages(scratch):
    mirror = re.search(r"'(\S+/debian)/dists/", output_of("apt-get", "update", "--print-uris"))[1]
    by_package = defaultdict(dict)
    for release, suite in SUITES.items():
        folder = scratch / suite
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "sources.list").write_text(f"deb [trusted=yes] {mirror} {suite} main\n")
        settings = [f"Dir::Etc::SourceList={folder}/sources.list", "Dir::Etc::SourceParts=-"]
        settings += [f"Dir::State::Lists={folder}/lists", f"Dir::Cache={folder}"]
        options = [f"-o{setting}" for setting in (*settings, "Acquire::Check-Valid-Until=false")]
        output_of("apt-get", *options, "update")
        for vendor, names in DEBIAN.items():
            offered = output_of("apt-cache", *options, "madison", *names.split())
            for name in sorted({line.split()[0] for line in offered.splitlines()}):
                output_of("apt-get", *options, "download", name, cwd=folder)
                (archive,) = folder.glob(f"{name}_*.deb")
                listing = output_of("dpkg-deb", "--contents", archive)
                by_package[vendor, name][release] = names_in(row.split()[5] for row in listing.splitlines())
    return [describe(vendor, name, found) for (vendor, name), found in sorted(by_package.items())]


def main():
    with tempfile.TemporaryDirectory() as scratch:
        packages = asyncio.run(conda_packages(Path(scratch))) + debian_packages(Path(scratch))
    print(HEADING)
    print(tomli_w.dumps({"package": packages}), end="")


if __name__ == "__main__":
    main()
