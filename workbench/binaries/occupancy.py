"""How many warps or waves can be resident, given a kernel's registers and static shared memory."""

from functools import cache
from typing import NamedTuple

_WARP = 32
_LARGEST_BLOCK = 1024
_REGISTERS_PER_SM = 65536
_REGISTER_GRANULE = 256


class SmLimits(NamedTuple):
    warps: int
    blocks: int
    shared_kib: int


SM_LIMITS = {
    35: SmLimits(64, 16, 48),
    50: SmLimits(64, 32, 64),
    52: SmLimits(64, 32, 96),
    53: SmLimits(64, 32, 64),
    60: SmLimits(64, 32, 64),
    61: SmLimits(64, 32, 96),
    62: SmLimits(64, 32, 64),
    70: SmLimits(64, 32, 96),
    72: SmLimits(64, 32, 96),
    75: SmLimits(32, 16, 64),
    80: SmLimits(64, 32, 164),
    86: SmLimits(48, 16, 100),
    87: SmLimits(48, 16, 164),
    88: SmLimits(48, 16, 100),
    89: SmLimits(48, 24, 100),
    90: SmLimits(64, 32, 228),
    100: SmLimits(64, 32, 228),
    101: SmLimits(48, 24, 228),
    103: SmLimits(64, 32, 228),
    110: SmLimits(48, 24, 228),
    120: SmLimits(48, 24, 100),
    121: SmLimits(48, 24, 100),
}


@cache
def resident_warps(sm: int, registers: int, shared_bytes: int, block_threads: int | None) -> int | None:
    """At the kernel's launch bound. Without one, at the block size that gives the most."""
    if sm not in SM_LIMITS:
        return None
    if block_threads:
        return _warps_at(sm, registers, shared_bytes, block_threads)
    sizes = range(_WARP, _LARGEST_BLOCK + 1, _WARP)
    return max(_warps_at(sm, registers, shared_bytes, size) for size in sizes)


def _warps_at(sm: int, registers: int, shared_bytes: int, block_threads: int) -> int:
    limits = SM_LIMITS[sm]
    block_warps = _round_up(block_threads, _WARP) // _WARP
    blocks = min(limits.blocks, limits.warps // block_warps)

    if registers:
        warp_registers = _round_up(registers * _WARP, _REGISTER_GRANULE)
        # A block must fit an SM of four partitions, also on sm_60, which has two.
        if warp_registers * _round_up(block_warps, 4) > _REGISTERS_PER_SM:
            return 0
        partitions = 2 if sm == 60 else 4
        warps = _REGISTERS_PER_SM // partitions // warp_registers * partitions
        blocks = min(blocks, warps // block_warps)

    # From Ampere on, the driver keeps 1 KiB of each block's shared memory.
    block_shared = _round_up(shared_bytes + 1024, 128) if sm >= 80 else _round_up(shared_bytes, 256)
    if block_shared:
        blocks = min(blocks, limits.shared_kib * 1024 // block_shared)
    return blocks * block_warps


def _round_up(value: int, step: int) -> int:
    return -(-value // step) * step
