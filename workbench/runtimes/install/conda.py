"""conda-forge's packages, through py-rattler."""

import asyncio
import base64
import os
import re
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

import rattler
from rattler import networking
from rattler.package_cache import PackageCache, ValidationMode

from workbench.matrix.lock import Package
from workbench.runtimes.install.job import InstallJob

# A fixed host, not this one: the lock must hold on every machine and in the image.
_HOST = {"__unix": "0", "__linux": "4.18", "__glibc": "2.28"}
_TIMEOUT_SECONDS = 3600


def resolve(job: InstallJob) -> tuple[Package, ...]:
    if not job.plan.conda:
        return ()
    _forget_stored_passwords(Path(job.packages, "repodata"))
    host = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in _HOST.items()
    ]
    solving = rattler.solve(
        [_channel()],
        job.plan.conda,
        gateway=rattler.Gateway(Path(job.packages, "repodata"), client=_client()),
        platforms=["linux-64", "noarch"],
        virtual_packages=host,
        constraints=[f"{package.name} =={package.version}" for package in job.resolution.conda],
    )
    records = sorted(asyncio.run(solving), key=lambda record: record.name.normalized)
    return tuple(map(_package, records))


def install(job: InstallJob) -> None:
    Path(job.folder).mkdir(parents=True)
    # Installed files are hard links into this cache, so a write to any prefix may have changed it.
    cache = PackageCache.new_layered([Path(job.packages, "conda")], validation_mode=ValidationMode.full())
    installing = rattler.install(
        [_record(package, job.offline) for package in job.resolution.conda],
        job.folder,
        alternative_target_prefix=job.prefix,
        package_cache=cache,
        client=_client(),
        show_progress=False,
    )
    asyncio.run(installing)


def _mirror() -> str | None:
    return os.environ.get("WORKBENCH_CONDA_MIRROR")


def _channel() -> rattler.Channel:
    """rattler stores a channel's URL in its cache, so it never sees the password. `_client` adds that."""
    mirror = _mirror()
    return rattler.Channel(_without_token(_without_user(mirror)) if mirror else "conda-forge")


def _client() -> rattler.Client:
    mirror = _mirror()
    if not mirror or _without_token(_without_user(mirror)) == mirror:
        return rattler.Client.default_client(timeout=_TIMEOUT_SECONDS)
    url = urlsplit(mirror)
    login = base64.b64encode(unquote(f"{url.username}:{url.password or ''}").encode()).decode()

    def authorize(host: str, _path: str) -> dict[str, str] | None:
        if url.username is None or host.strip("[]") != url.hostname:
            return None
        return {"Authorization": f"Basic {login}"}

    actual = _without_user(mirror).rstrip("/") + "/"
    return rattler.Client(
        [
            networking.RetryMiddleware(3),
            networking.MirrorMiddleware({_without_token(actual): [actual]}),
            networking.AddHeadersMiddleware(authorize),
        ],
        timeout=_TIMEOUT_SECONDS,
    )


def _without_user(url: str) -> str:
    return re.sub(r"://[^/]*@", "://", url, count=1)


def _without_token(url: str) -> str:
    """conda's own form of a token is `/t/TOKEN` in the path."""
    return re.sub(r"(?<!/)/t/[^/]+(?=/)", "", url, count=1)


def _forget_stored_passwords(repodata: Path) -> None:
    """Release 0.1 let rattler store them."""
    for note in (*repodata.glob("*.info.json"), *repodata.glob("*.shards-cache-*")):
        with suppress(FileNotFoundError):
            if re.search(rb"://[^/\s]+@|://[!-~]+/t/", note.read_bytes()[:4096]):
                note.unlink()


def _package(record: rattler.RepoDataRecord) -> Package:
    if not record.sha256:
        raise ValueError(f"the channel gives no SHA-256 for {record.file_name}")
    file = f"{record.subdir}/{record.file_name}"
    return Package(record.name.normalized, str(record.version), record.sha256.hex(), record.size or 0, file)


def _record(package: Package, offline: bool) -> rattler.RepoDataRecord:
    subdir, _, file = (package.file or "").partition("/")
    build = file.removesuffix(".conda").removesuffix(".tar.bz2").rpartition("-")[2]
    record = rattler.PackageRecord(
        package.name,
        package.version,
        rattler.BuildString(build),
        0,
        subdir,
        sha256=bytes.fromhex(package.sha256),
        size=package.size,
    )
    # Offline, a package is in the cache or nowhere.
    channel = "offline://cache" if offline else _channel().base_url.rstrip("/")
    return rattler.RepoDataRecord(record, file, f"{channel}/{package.file}", channel)
