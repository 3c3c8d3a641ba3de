"""Find the matrices that `--input` names: files, folders and SuiteSparse names."""

import http.client
import os
import re
import ssl
import urllib.error
import urllib.request
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from scipy.sparse import csr_array

from workbench.cache import Cache, receipt
from workbench.errors import Unavailable, UsageError
from workbench.files import replacing
from workbench.matrix.schema import Sources
from workbench.runtimes.redaction import redact
from workbench.runtimes.sources import network_variables
from workbench.suites.sparse.matrix_formats import SUFFIXES, read_matrix, suffix_of

COLLECTION_URL = "https://sparse.tamu.edu/MM"
COLLECTION_VARIABLE = "WORKBENCH_SUITESPARSE_URL"
MAX_DOWNLOAD_BYTES = 8 << 30
_MAX_NAME_LENGTH = 160
_COLLECTION_NAME = re.compile(r"\w[\w-]{0,63}/\w[\w-]{0,63}", re.ASCII)


@dataclass(frozen=True)
class InputFile:
    name: str
    """The last segment of its cases' names."""
    path: Path

    def read(self) -> csr_array:
        """Float64 or complex128, with sorted indices, duplicates summed and explicit zeros kept."""
        return read_matrix(self.path)


def find_inputs(
    specs: Sequence[str], cache: Path, offline: bool, sources: Sources | None = None
) -> list[InputFile]:
    """A file that is named twice counts once. No matrix is parsed here.

    `sources` gives the proxy and the certificates for downloads.
    """
    found: dict[Path, Path] = {}
    for spec in specs:
        for path in _expand(spec, Cache(cache), offline, sources or Sources()):
            found.setdefault(path.resolve(), path.parent.resolve() / path.name)
    paths = list(found.values())
    return [InputFile(name, path) for name, path in zip(_unique_names(paths), paths, strict=True)]


def _expand(spec: str, cache: Cache, offline: bool, sources: Sources) -> list[Path]:
    if not spec:
        raise UsageError("an input is empty: name a file, a folder or a SuiteSparse matrix")
    path = Path(spec)
    try:
        if path.is_dir():
            return _matrices_in(path)
        if path.is_file():
            if not suffix_of(path):
                raise UsageError(f"{spec}: unknown format; the name must end in {', '.join(SUFFIXES)}")
            return [path]
        if _COLLECTION_NAME.fullmatch(spec) and not path.parent.exists():
            return [_from_collection(spec, cache, offline, sources)]
    except OSError as error:
        raise UsageError(f"{error.filename or spec}: {error.strerror}") from error
    raise UsageError(f"{spec}: no such file or folder; a SuiteSparse name looks like HB/west0067")


def _matrices_in(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    paths: list[Path] = []
    visited: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        # A link may lead back to where the search has been.
        if Path(parent).resolve() in visited:
            folders.clear()
            continue
        visited.add(Path(parent).resolve())
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        files = [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
        paths += _without_companions([path for path in files if suffix_of(path)])
    if not paths:
        raise UsageError(f"{folder}: holds no matrix; names must end in {', '.join(SUFFIXES)}")
    return paths


def _without_companions(files: list[Path]) -> list[Path]:
    """SuiteSparse unpacks to NAME/NAME.mtx, beside right-hand sides and solutions."""
    stems = {_stem(path) for path in files}
    kept = []
    for path in files:
        owner = path.parent.resolve().name
        is_companion = owner in stems and _stem(path) in (f"{owner}_b", f"{owner}_x", f"{owner}_coord")
        if not is_companion:
            kept.append(path)
    return kept


def _stem(path: Path) -> str:
    return path.name[: -len(suffix_of(path))]


def _unique_names(paths: Sequence[Path]) -> list[str]:
    """Files with one name take as many of their folders' names as tell them apart; then a number."""
    depths = [0] * len(paths)
    while True:
        names = [_name(path, depth) for path, depth in zip(paths, depths, strict=True)]
        homes = Counter(name for name, _ in set(zip(names, (path.parent for path in paths), strict=True)))
        clashing = [
            place
            for place, path in enumerate(paths)
            if homes[names[place]] > 1 and depths[place] < len(path.parents) - 1
        ]
        if not clashing:
            break
        for place in clashing:
            depths[place] += 1
    plain, unique = set(names), dict[str, None]()
    for name in names:
        candidate, number = name, 1
        while candidate in unique or (number > 1 and candidate in plain):
            number += 1
            candidate = f"{name}-{number}"
        unique[candidate] = None
    return list(unique)


def _name(path: Path, depth: int) -> str:
    words = [*path.parts[-1 - depth : -1], _stem(path)]
    safe = re.sub(r"[^A-Za-z0-9_.-]+", "_", "-".join(words))
    return safe[-_MAX_NAME_LENGTH:].strip("_.-") or "matrix"


def _from_collection(name: str, cache: Cache, offline: bool, sources: Sources) -> Path:
    target = cache.suitesparse / f"{name}.tar.gz"
    if target.is_file():
        return target
    if offline:
        raise Unavailable(f"{name} is not a file, nor in the cache; run once without --offline to fetch it")
    url = f"{os.environ.get(COLLECTION_VARIABLE, COLLECTION_URL).rstrip('/')}/{name}.tar.gz"
    network = network_variables(sources)
    target.parent.mkdir(exist_ok=True)
    try:
        with replacing(target) as partial:
            _download(url, partial, network)
    except (OSError, ValueError, http.client.HTTPException) as error:
        if isinstance(error, urllib.error.HTTPError) and error.code == 404:
            raise UsageError(
                f"{name} is not a file, nor in the SuiteSparse collection; names are case-sensitive"
            ) from None
        raise Unavailable(
            f"{redact(f'cannot download {url}: {error}', network)}. Fetch it another way and pass the file, "
            f"or set {COLLECTION_VARIABLE} to a mirror"
        ) from None
    receipt(target).touch()
    return target


def _open(url: str, network: Mapping[str, str]) -> http.client.HTTPResponse:
    """urllib takes a URL's user and password for part of its host, so they are handed over apart."""
    parts = urlsplit(url)
    if "@" in parts.path and ":" in parts.netloc and not parts.netloc.rpartition(":")[2].isdigit():
        raise ValueError("a slash in a password must be written as %2F")
    plain = parts._replace(netloc=parts.netloc.rpartition("@")[2])
    passwords = urllib.request.HTTPPasswordMgrWithPriorAuth()
    if parts.username is not None:
        user, password = unquote(parts.username), unquote(parts.password or "")
        passwords.add_password(
            None, f"{plain.scheme}://{plain.netloc}", user, password, is_authenticated=True
        )
    proxies = urllib.request.getproxies()
    for scheme in ("http", "https"):
        if proxy := network.get(f"{scheme}_proxy"):
            proxies[scheme] = proxy
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler(proxies),
        urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=network.get("SSL_CERT_FILE"))),
        urllib.request.HTTPBasicAuthHandler(passwords),
    )
    response: http.client.HTTPResponse = opener.open(plain.geturl(), timeout=60)
    return response


def _download(url: str, target: Path, network: Mapping[str, str]) -> None:
    with _open(url, network) as response, target.open("wb") as file:
        promised = int(response.headers.get("Content-Length", 0))
        while max(promised, file.tell()) <= MAX_DOWNLOAD_BYTES and (block := response.read(1 << 20)):
            # A proxy's login page must not stay in the cache under a matrix's name.
            if file.tell() == 0 and not block.startswith(b"\x1f\x8b"):
                raise ValueError("the answer is not a gzip archive")
            file.write(block)
        if max(promised, file.tell()) > MAX_DOWNLOAD_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_DOWNLOAD_BYTES >> 30} GiB")
        if file.tell() < max(promised, 1):
            raise ValueError(f"the connection closed after {file.tell()} bytes")
