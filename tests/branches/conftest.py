import subprocess
from pathlib import Path
from textwrap import dedent

import pytest

from workbench.branches.project import open_project
from workbench.branches.prune import prune
from workbench.branches.scan import scan
from workbench.branches.verify import verify
from workbench.matrix.config import load_config
from workbench.matrix.support import override_support

CUDA_ONLY = '[support]\ncuda = ">=12.0"\nrocm = "none"\noneapi = "none"\ncpu = "none"\n'


class Checkout:
    """A small repository that supports CUDA 12.0 and later, and nothing else."""

    def __init__(self, root: Path):
        self.root = root
        self.git("init", "-q")
        self.configure("")

    def git(self, *arguments, **options):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        return subprocess.run(["git", *identity, *arguments], cwd=self.root, check=True, **options)

    def configure(self, branches):
        self.write("workbench.toml", f"{CUDA_ONLY}[branches]\n{branches}\n")

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else dedent(text).lstrip("\n").encode())

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def commit(self):
        self.git("add", ".")
        self.git("commit", "-qm", "state", "--allow-empty")

    def project(self, *support):
        config = load_config(start=self.root)
        promised = override_support(config.file.support, support, config.file.branches.libraries)
        return open_project(self.root, config, promised)

    def scan(self, *support):
        return scan(self.project(*support))

    def verdicts(self, *support):
        return [each.verdict for each in self.scan(*support).guards]

    def verify(self, *support):
        return verify(self.project(*support), load_config(start=self.root), "HEAD", [])

    def prune(self, *support, simplify=False):
        """Prunes in place, and checks that the proof accepts it and that a second run finds nothing."""
        self.commit()
        patch = prune(self.project(*support), simplify)
        patch.write()
        assert [each for each in self.verify(*support).hunks if each.verdict != "equivalent"] == []
        assert prune(self.project(*support), simplify).changes == {}
        return patch


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path)
