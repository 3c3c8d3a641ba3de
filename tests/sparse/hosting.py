"""Runs a runner on this host, with no toolchain around it."""

import os
import subprocess

from workbench.build.product import Product
from workbench.matrix.model import Cell, Toolchain
from workbench.suites.interface import Site


class HostProcess:
    def __init__(self, command, log):
        with log.open("ab") as output:
            self.child = subprocess.Popen(
                command.argv, cwd=command.cwd, env={**os.environ, **command.env}, stdout=output, stderr=output
            )

    def wait(self, seconds):
        try:
            status = self.child.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        return 128 - status if status < 0 else status

    def close(self):
        self.child.kill()
        self.child.wait()


class Host:
    def __init__(self, start=HostProcess):
        self.start = start


def site_for(argv, folder, *, start=HostProcess, vendor="cuda", suite="sparse", device="cpu", env=None):
    for name in ("scratch", "logs"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    cell = Cell(Toolchain(vendor, "system"), suite, device)
    product = Product(folder, "test", tuple(map(str, argv)), env or {})
    return Site(cell, Host(start), product, (), folder / "scratch", folder / "logs")
