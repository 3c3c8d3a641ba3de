"""Cells share a CPU for their checks, and never for a measurement."""

from types import SimpleNamespace

import pytest

from workbench.execution import stages as stages_module
from workbench.execution.options import Options
from workbench.execution.stages import Stages
from workbench.matrix.config import load_config
from workbench.matrix.model import Cell, Toolchain

CELL = Cell(Toolchain("oneapi", "2025.3"), device="cpu")


@pytest.fixture
def stages(tmp_path):
    return Stages(load_config(start=tmp_path), Options(cache_dir=str(tmp_path / "cache")))


def test_every_case_has_one_turn_and_the_timed_ones_have_the_cpu_alone(stages, monkeypatch):
    monkeypatch.setattr(stages_module, "hold_device", lambda *_: "alone")
    shared, alone = stages.turns(CELL)
    built = SimpleNamespace(cell=CELL, arch=None)

    assert sorted([*shared, *alone]) == sorted(stages.case_names(CELL))
    assert all("-large" in name or "/analysis" in name for name in alone)
    assert not any("-large" in name or "/analysis" in name for name in shared)
    assert stages.hold(built, turn=alone) == stages.hold(built) == "alone"
    assert stages.hold(built, turn=shared) != "alone"


def test_a_gpu_is_held_once_for_all_cases(stages):
    assert stages.turns(Cell(CELL.toolchain, device="gpu")) == [None]
