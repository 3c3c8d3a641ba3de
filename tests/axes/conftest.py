import pytest
import tomli_w

from tests.verdicts.conftest import project  # noqa: F401
from workbench.matrix.config import load_config

MINE = {"packages": ["cmake >=3.18", "ninja"], "pip": ["NumPy[test]>=1"], "build": "true"}


@pytest.fixture
def matrix(tmp_path):
    """Loads a config with these rows, and a suite called `mine`."""

    def load(*rows, **tables):
        path = tmp_path / "workbench.toml"
        path.write_text(tomli_w.dumps({"matrix": list(rows), "suite": {"mine": MINE}, **tables}))
        return load_config(path)

    return load
