import bz2
import gzip
import http.server
import io
import tarfile
import threading
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.runtimes.mirror import Mirror, files_holding
from workbench.cache import Cache
from workbench.errors import Unavailable, UsageError
from workbench.matrix.schema import Sources
from workbench.suites.sparse import matrix_formats as readers_formats
from workbench.suites.sparse.inputs import COLLECTION_VARIABLE, find_inputs

BANNER = b"%%MatrixMarket matrix coordinate real general\n"
SMALL = BANNER + b"% a comment\n2 3 3\n2 3 -2.5\n1 1 1.5\n2 1 0\n"
DENSE = [[1.5, 0, 0], [0, 0, -2.5]]
VECTOR = b"%%MatrixMarket matrix array real general\n2 1\n7\n8\n"
MATRICES = Path(__file__).parents[3] / "shared" / "matrices"


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def npz(**arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def csr_npz(indices, shape=(2, 3)):
    return npz(format="csr", shape=shape, data=[1.5, 0, -2.5], indices=indices, indptr=[0, 1, 3])


def read(folder, name, content):
    (folder / name).write_bytes(content)
    (found,) = find_inputs([str(folder / name)], folder, offline=True)
    return found.read()


SPELLINGS = {
    "plain.mtx": SMALL,
    "WINDOWS.MTX": b"\xef\xbb\xbf" + SMALL.replace(b"\n", b"\r\n"),
    "loose.mtx": SMALL.replace(b" ", b" \t").replace(b"\n", b" \n\n").replace(b"1.5", b"+15E-1").rstrip(),
    "latin1.mtx": SMALL.replace(b"comment", b"Gr\xf6\xdfe"),
    "duplicates.mtx": BANNER + b"2 3 4\n1 1 1\n2 3 -2.5\n1 1 .5\n2 1 0\n",
    "a.mtx.gz": gzip.compress(SMALL),
    "a.mtx.bz2": bz2.compress(SMALL),
    "renamed.tar.gz": tar({"m/m_b.mtx": VECTOR, "m/m.mtx": SMALL, "m/m_x.mtx": VECTOR}),
    "single.tgz": tar({"._a.mtx": b"\0", "a.mtx": SMALL}),
    "scipy.npz": csr_npz([0, 0, 2]),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_every_spelling_gives_one_canonical_matrix_with_its_explicit_zero(tmp_path, name):
    matrix = read(tmp_path, name, SPELLINGS[name])
    assert matrix.toarray().tolist() == DENSE
    assert matrix.indices.tolist() == [0, 0, 2]


def test_dlmc_pattern(tmp_path):
    matrix = read(tmp_path, "a.smtx", b"2, 3, 3\n0 1 3 \n1 2 0 \n")
    assert matrix.toarray().tolist() == [[0, 1, 0], [1, 0, 1]]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    seed=st.integers(0, 1000),
    order=st.integers(1, 6),
    symmetry=st.sampled_from(["general", "symmetric", "skew-symmetric", "hermitian"]),
    field=st.sampled_from([int, float, complex]),
    as_array=st.booleans(),
)
def test_reads_what_scipy_writes(tmp_path_factory, seed, order, symmetry, field, as_array):
    rng = np.random.default_rng(seed)
    real, imaginary = rng.integers(-2, 3, (2, order, order + (symmetry == "general")))
    dense = real + 1j * imaginary if field is complex else real.astype(field)
    if symmetry != "general":
        dense = dense + {"symmetric": dense.T, "skew-symmetric": -dense.T}.get(symmetry, dense.T.conj())
    buffer = io.BytesIO()
    scipy.io.mmwrite(buffer, dense if as_array else scipy.sparse.coo_array(dense), symmetry=symmetry)
    assert (read(tmp_path_factory.mktemp("m"), "a.mtx", buffer.getvalue()).toarray() == dense).all()


@pytest.mark.skipif(not MATRICES.is_dir(), reason="no folder of real matrices")
def test_real_matrices_match_scipy(tmp_path):
    for found in find_inputs([str(MATRICES)], tmp_path, offline=True):
        ours, theirs = found.read(), scipy.io.mmread(found.path, spmatrix=False)
        assert (found.name, ours.nnz, (ours != theirs).nnz) == (found.path.stem, theirs.nnz, 0)


REFUSED = {
    "empty.mtx": (b"", "line 1"),
    "utf16.mtx": (SMALL.decode().encode("utf-16"), "UTF-8"),
    "rows.mtx": (BANNER + b"1000000000000 2 1\n1 1 1\n", "past the limit"),
    "entries.mtx": (BANNER + b"2 2 1000000000000\n1 1 1\n", "past the limit"),
    "nan.mtx": (SMALL.replace(b"-2.5", b"nan"), "row 2, column 3 holds nan"),
    "comma.mtx": (SMALL.replace(b"1.5", b"1,5"), "'1,5'"),
    "fortran.mtx": (SMALL.replace(b"1.5", b"1.5D+03"), "1.5e3"),
    "junk-at-end.mtx": (BANNER + b"2 2 1\n1 1 1.5abc", "1.5abc"),
    "complex-as-real.mtx": (BANNER + b"2 2 1\n1 1 1 2\n", "3 columns"),
    "cut.mtx": (SMALL[:-6], "promises 3 entries"),
    "zero-based.mtx": (BANNER + b"2 2 1\n0 0 1\n", "counts from 1"),
    "both.mtx": (BANNER.replace(b"general", b"symmetric") + b"2 2 2\n1 2 1\n2 1 1\n", "both triangles"),
    "cut.mtx.gz": (gzip.compress(SMALL)[:-9], "cannot be read"),
    "cut.tar.gz": (tar({"m/m.mtx": SMALL})[:-6], "cannot be read"),
    "outside.tar.gz": (tar({"../m.mtx": SMALL}), "outside"),
    "two.tar.gz": (tar({"a.mtx": SMALL, "b.mtx": SMALL}), "2 .mtx files"),
    "cut.smtx": (b"2, 3, 3\n0 1 3\n1 2\n", "disagree"),
    "column.smtx": (b"2, 3, 3\n0 1 3\n1 2 3\n", "0 to 2"),
    "column.npz": (csr_npz([0, 0, 9]), "< 3"),
    "wide.npz": (csr_npz([0, 0, 2], shape=(2, 10**12)), "past the limit"),
    "dense.npz": (npz(x=np.eye(2)), "save_npz"),
    "a.csv": (b"1,2", "unknown format"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_bad_files_are_refused_with_their_name_and_the_cause(tmp_path, name):
    content, cause = REFUSED[name]
    with pytest.raises(UsageError) as caught:
        read(tmp_path, name, content)
    assert name in str(caught.value)
    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("name", "pack"),
    [
        ("a.mtx.bz2", lambda filler: bz2.compress(SMALL + filler)),
        ("a.tar.gz", lambda filler: tar({"filler": filler, "m/m.mtx": SMALL})),
    ],
)
def test_endless_unpacking_is_refused(tmp_path, monkeypatch, name, pack):
    monkeypatch.setattr(readers_formats, "FREE_EXPANSION_BYTES", 1 << 16)
    with pytest.raises(UsageError, match="times its size"):
        read(tmp_path, name, pack(b" " * (1 << 21)))


def test_folders_give_safe_unique_names(tmp_path):
    files = ["0.5/w.smtx", "0.9/w.smtx", "a b*.mtx", "m/m.mtx", "m/m_b.mtx", "x.mtx", "x.npz"]
    for name in [*files, ".hidden/y.mtx", "notes.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_inputs([str(tmp_path), str(tmp_path / "x.mtx")], tmp_path, offline=True)
    assert [item.name for item in found] == ["a_b", "x", "x-2", "0.5-w", "0.9-w", "m"]


def test_missing_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for spec, cause in [("data", "no matrix"), ("data/typo", "no such"), ("a/b.mtx", "no such")]:
        with pytest.raises(UsageError, match=cause):
            find_inputs([spec], tmp_path, offline=True)
    with pytest.raises(Unavailable, match="--offline"):
        find_inputs(["HB/small"], tmp_path, offline=True)


@pytest.fixture
def collection(monkeypatch):
    archive = tar({"small/small.mtx": SMALL})
    answers = {
        "small": (archive, len(archive)),
        "cut": (archive[:50], len(archive)),
        "login": (b"<html>", 6),
        "huge": (archive, 10**12),
    }

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            body, length = answers.get(self.path.removeprefix("/HB/").removesuffix(".tar.gz"), (b"", 0))
            self.send_response(200 if body else 404)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        monkeypatch.setenv(COLLECTION_VARIABLE, f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield
        server.shutdown()


def test_a_collection_name_is_downloaded_and_then_works_offline(tmp_path, collection):
    (first,) = find_inputs(["HB/small"], tmp_path, offline=False)
    assert find_inputs(["HB/small"], tmp_path, offline=True) == [first]
    assert (first.name, first.read().toarray().tolist()) == ("small", DENSE)


@pytest.mark.parametrize(
    ("name", "error", "cause"),
    [
        ("absent", UsageError, "case-sensitive"),
        ("cut", Unavailable, "closed"),
        ("login", Unavailable, "not a gzip"),
        ("huge", Unavailable, "limit"),
    ],
)
def test_a_failed_download_leaves_nothing(tmp_path, collection, name, error, cause):
    with pytest.raises(error, match=cause):
        find_inputs([f"HB/{name}"], tmp_path, offline=False)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.fixture
def private_collection(monkeypatch):
    mirror = Mirror()
    mirror.login = "user:s3cret"
    mirror.files["/MM/HB/small.tar.gz"] = tar({"small/small.mtx": SMALL})
    monkeypatch.setenv(COLLECTION_VARIABLE, f"{mirror.url}/MM")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield mirror
    mirror.server.shutdown()
    mirror.server.server_close()


def test_a_mirror_may_demand_a_password_and_clean_knows_its_download(tmp_path, private_collection):
    with Cache(tmp_path).in_use():
        (found,) = find_inputs(["HB/small"], tmp_path, offline=False)
    assert found.read().toarray().tolist() == DENSE and not files_holding(tmp_path, b"s3cret")
    assert found.path in Cache(tmp_path).own_entries("suitesparse")


@pytest.mark.parametrize("login", ["user:s3cret-old", "s3cret", "user:s3cret/more", "user:s3cret@more"])
def test_a_failed_download_does_not_show_the_password(tmp_path, private_collection, monkeypatch, login):
    monkeypatch.setenv(COLLECTION_VARIABLE, private_collection.url.replace("user:s3cret", login))
    with pytest.raises(Unavailable, match=r"cannot download http://\*\*\*@127") as raised:
        find_inputs(["HB/small"], tmp_path, offline=False)
    assert "s3cret" not in str(raised.value)


def test_a_download_goes_through_the_configured_proxy(tmp_path, private_collection, monkeypatch):
    mirror = private_collection
    whole = f"http://127.0.0.1:{mirror.server.server_port}/MM/HB/small.tar.gz"
    mirror.files = {whole: mirror.files["/MM/HB/small.tar.gz"]}
    monkeypatch.setenv("no_proxy", "")
    find_inputs(["HB/small"], tmp_path, offline=False, sources=Sources(proxy=mirror.url))
    assert mirror.requests == [whole]


def test_links_to_folders_are_followed_once(tmp_path):
    for name in ("inputs/a.mtx", "elsewhere/b.mtx"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(SMALL)
    (tmp_path / "inputs/more").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "inputs")
    assert [found.name for found in find_inputs([str(tmp_path / "inputs")], tmp_path, True)] == ["a", "b"]
