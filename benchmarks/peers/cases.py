"""The peers' test file: workbench's own cases and oracle, and one runner process for all of them."""

from contextlib import closing
from pathlib import Path

import pytest

from tests.sparse.hosting import site_for
from workbench.suites.sparse.plan import SparsePlan
from workbench.suites.sparse.session import SparseSession


@pytest.fixture(scope="session")
def session(tmp_path_factory):
    cache = {"SYCL_CACHE_PERSISTENT": "1", "SYCL_CACHE_DIR": str(Path("jit").absolute())}
    site = site_for([Path("runner").absolute()], tmp_path_factory.mktemp("site"), vendor="oneapi", env=cache)
    with closing(SparseSession(site, SparsePlan())) as opened:
        yield opened


@pytest.mark.parametrize("name", Path("../cases.txt").read_text().split())
def test_case(session, name):
    assert [result.status for result in session.check([name])] == ["pass"]
