import itertools

import pytest

from workbench.gate import device
from workbench.vendors.records import Gpu

GPUS = [Gpu("cuda", 0, "GPU-1", "H100")]


@pytest.fixture
def driver_says(tmp_path, monkeypatch):
    def install(answer):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho '{answer}'\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(device, "_READING_SECONDS", 0)
    return install


@pytest.mark.parametrize(("answer", "is_busy"), [("0", False), ("[N/A]", False), ("97", True)])
def test_busy_gpu(driver_says, answer, is_busy):
    driver_says(answer)
    assert bool(device.busy(GPUS)) == is_busy


@pytest.mark.parametrize(("mask", "is_throttled"), [(0x01, False), (0x04, False), (0x24, True), (0x48, True)])
def test_throttled_gpu(driver_says, mask, is_throttled):
    driver_says(f"0x{mask:016x}")
    assert bool(device.throttled(GPUS)) == is_throttled


@pytest.mark.parametrize(("idle", "is_busy"), [(90, False), (5, True)])
def test_busy_cpu(monkeypatch, idle, is_busy):
    assert 0 <= device._cpu_ticks()[0] <= device._cpu_ticks()[1]
    readings = ((idle * count, 100 * count) for count in itertools.count())
    monkeypatch.setattr(device, "_cpu_ticks", lambda: next(readings))
    monkeypatch.setattr(device, "_READING_SECONDS", 0)
    assert bool(device.busy([])) == is_busy
