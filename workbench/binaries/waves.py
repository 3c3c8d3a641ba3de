"""How many waves of a kernel fit one SIMD of an AMD GPU, which is what Clang calls its occupancy."""

import math
from typing import NamedTuple

_SIMDS = 4


class _WaveLimits(NamedTuple):
    waves: int
    vector_registers: int
    """This and the granule are for waves of 64 lanes. Waves of 32 have twice as many."""
    granule: int
    shared_kib: int
    """For four SIMDs: a compute unit, or from gfx10 on a work-group processor."""


# The first prefix that fits counts.
_LIMITS = (
    (("gfx950",), _WaveLimits(8, 512, 8, 160)),
    (("gfx90a", "gfx94", "gfx9-4"), _WaveLimits(8, 512, 8, 64)),
    (("gfx8", "gfx90", "gfx9-generic"), _WaveLimits(10, 256, 4, 64)),
    (("gfx101", "gfx10-1"), _WaveLimits(20, 512, 4, 128)),
    (("gfx1100", "gfx1101", "gfx1151", "gfx120"), _WaveLimits(16, 768, 12, 128)),
    (("gfx103", "gfx10-3", "gfx110", "gfx115", "gfx11-generic"), _WaveLimits(16, 512, 8, 128)),
)
# Before gfx10 the scalar registers run out too: more than so many allow at most so many waves.
_SCALAR_STEPS = ((100, 7), (88, 8), (80, 9))


def resident_waves(
    arch: str, lanes: int, vector_registers: int, scalar_registers: int, shared_bytes: int, group_threads: int
) -> int | None:
    """At the largest work-group that the kernel allows. None for an architecture that is not known."""
    limits = next((limits for prefixes, limits in _LIMITS if arch.startswith(prefixes)), None)
    if limits is None or lanes not in (32, 64):
        return None
    granule = limits.granule * 64 // lanes
    allocated = math.ceil(max(vector_registers, 1) / granule) * granule
    waves = min(limits.waves, limits.vector_registers * 64 // lanes // allocated)
    if arch.startswith(("gfx8", "gfx9")):
        for registers, most in _SCALAR_STEPS:
            if scalar_registers > registers:
                waves = min(waves, most)
    if shared_bytes:
        groups = limits.shared_kib * 1024 // shared_bytes
        waves = min(waves, math.ceil(groups * math.ceil(group_threads / lanes) / _SIMDS))
    return max(waves, 1)
