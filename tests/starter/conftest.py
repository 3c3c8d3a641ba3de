import os
import subprocess

import pytest

from workbench.matrix.config import load_config
from workbench.starter.write import write_starter

KERNEL = "__global__ void k(int* a) { *a = 1; }\nint main() { k<<<1, 1>>>(0); }\n"


class Started:
    """A project after `init`."""

    def __init__(self, root, files):
        self.root = root
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)
        self.said = write_starter(root / "workbench.toml")
        self.text = (root / "workbench.toml").read_text()
        self.config = load_config(root / "workbench.toml").file
        self.suite = self.config.suite.get("project")

    def calls(self, suite="project", arch="sm_90"):
        """The words that its `build` gives to each tool, and then the variables that it exports."""
        tools = "".join(
            f'{tool}() {{ printf "%s\\n" {tool} "$@"; }}\n' for tool in ("cmake", "make", "meson", "pip")
        )
        variables = {"BUILD": "/b", "WORKBENCH_ARCH": arch, "CUDA_HOME": "/cuda", "PATH": os.defpath}
        script = f"nvcc() {{ :; }}\n{tools}{self.config.suite[suite].build}env"
        printed = subprocess.check_output(["bash", "-ec", script], env=variables, cwd=self.root, text=True)
        return printed.splitlines()


@pytest.fixture
def start(tmp_path, monkeypatch):
    for mask in ("CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"):
        monkeypatch.setenv(mask, "")
    return lambda files: Started(tmp_path, {"k.cu": KERNEL} | files)
