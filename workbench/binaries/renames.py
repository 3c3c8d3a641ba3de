"""Finds the kernels that only changed their names, as CUB's do from one release to the next."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from workbench.results.kernels import Kernel

Bodies = dict[str, list[Kernel]]
"""The kernels of one name, by architecture."""

# A project may well have a namespace `cuda` of its own, so only libcu++'s inner ones count.
_TOOLKIT = r"(?:cub|thrust|rocprim|hipcub|cuda::(?:std|experimental|__\w+))::(?:\w+::)*"
_TOOLKIT_KERNEL = re.compile(rf"(?:void )?{_TOOLKIT}(\w+)[<(]")
_TOOLKIT_NAMESPACES = re.compile(rf"\b{_TOOLKIT}")


def find_renames(old: Mapping[str, Bodies], new: Mapping[str, Bodies]) -> dict[str, list[str]]:
    """For each new name, the old ones that it may have had. It must be compared with all of them."""
    went = {name: old[name] for name in sorted(old.keys() - new.keys())}
    came = {name: new[name] for name in sorted(new.keys() - old.keys())}
    renames: dict[str, list[str]] = {}
    old_templates = _toolkit_templates(went)
    for template, instances in _toolkit_templates(came).items():
        if template in old_templates:
            renames |= _pair_by_arguments(old_templates[template], instances)
    for name, old_names in renames.items():
        del came[name]
        for old_name in old_names:
            went.pop(old_name, None)
    return renames | _pair_by_code(went, came)


def _toolkit_templates(kernels: Mapping[str, Bodies]) -> dict[str, dict[str, Bodies]]:
    """By the last part of the name, such as `DeviceReduceKernel`."""
    templates: dict[str, dict[str, Bodies]] = defaultdict(dict)
    for name, bodies in kernels.items():
        if match := _TOOLKIT_KERNEL.match(name):
            templates[match[1]][name] = bodies
    return templates


def _pair_by_arguments(went: Mapping[str, Bodies], came: Mapping[str, Bodies]) -> dict[str, list[str]]:
    """Every new instance gets the old ones most like it, so none escapes a comparison by being `added`."""
    words = _word_bits([*went, *came])

    def nearest(name: str, bodies: Bodies, others: Mapping[str, Bodies]) -> list[str]:
        distances = {other: (words[name] ^ words[other]).bit_count() for other in others}
        least = min(distances.values())
        tied = [other for other, distance in distances.items() if distance == least]
        return [other for other in tied if _is_same_code(bodies, others[other])] or tied

    renames = {name: nearest(name, bodies, went) for name, bodies in came.items()}
    # With fewer instances than before, an old one that is left over may really be gone.
    if len(came) >= len(went):
        for old_name in sorted(set(went).difference(*renames.values())):
            for name in nearest(old_name, went[old_name], came):
                renames[name].append(old_name)
    return renames


def _word_bits(names: Collection[str]) -> dict[str, int]:
    """One bit for each pair of neighbouring words, since thousands of long names may be compared."""
    positions: dict[tuple[tuple[str, str], int], int] = {}
    bits = dict.fromkeys(names, 0)
    for name in names:
        seen: Counter[tuple[str, str]] = Counter()
        for pair in pairwise(re.findall(r"\w+|\*", _TOOLKIT_NAMESPACES.sub("", name))):
            seen[pair] += 1
            bits[name] |= 1 << positions.setdefault((pair, seen[pair]), len(positions))
    return bits


def _pair_by_code(went: Mapping[str, Bodies], came: Mapping[str, Bodies]) -> dict[str, list[str]]:
    """One to one, and only where the code is equal for every architecture that both have."""
    with_code: dict[tuple[str, str], list[str]] = defaultdict(list)
    for name, bodies in went.items():
        for key in _code_keys(bodies):
            with_code[key].append(name)
    renames = {}
    taken = set()
    for name, bodies in came.items():
        for old_name in (old_name for key in _code_keys(bodies) for old_name in with_code[key]):
            if old_name not in taken and _is_same_code(went[old_name], bodies):
                renames[name] = [old_name]
                taken.add(old_name)
                break
    return renames


def _code_keys(bodies: Bodies) -> list[tuple[str, str]]:
    return [(arch, kernel.digest) for arch, kernels in bodies.items() for kernel in kernels if kernel.digest]


def _is_same_code(one: Bodies, other: Bodies) -> bool:
    shared = [arch for arch in one.keys() & other.keys() if _digests(one[arch]) or _digests(other[arch])]
    return bool(shared) and all(_digests(one[arch]) == _digests(other[arch]) for arch in shared)


def _digests(kernels: Sequence[Kernel]) -> set[str]:
    return {kernel.digest for kernel in kernels if kernel.digest}
