"""Give each cell of a gate's sides its counterpart.

The two must differ in nothing but what was asked, so a cell that one side lacks gets a twin there.
"""

from collections.abc import Sequence
from dataclasses import replace

from workbench.errors import UsageError
from workbench.matrix.axes import Axes, axes_of, differing
from workbench.matrix.cells import check_suite, first_row
from workbench.matrix.gate_side import Side, release_of
from workbench.matrix.model import Cell
from workbench.matrix.toolchains import architecture_problem

_BOUND_TO_A_RELEASE = ("hip", "cusparse")
"""A value of these seldom exists for another release, so no twin is made up for it."""


def match_sides(old_side: Side, new_side: Side) -> tuple[list[tuple[Cell, Cell]], list[Cell]]:
    """The pairs, and the cells of either side that are in none."""
    olds, news = old_side.listed(), new_side.listed()
    if old_side.release and new_side.release and old_side.release.vendor != new_side.release.vendor:
        pairs = pair_cells(_plainest(old_side), _plainest(new_side), old_side.label, new_side.label)
    elif alike := _like_the_baseline(news, new_side, old_side):
        news = alike
        pairs = _pair_within_a_vendor(olds, news, old_side, new_side)
    else:
        foremost = _foremost(news, new_side)
        pairs = _pair_within_a_vendor(
            olds, foremost if len(_labels(foremost)) == 1 else [], old_side, new_side
        )
    paired = {cell.id for pair in pairs for cell in pair}
    return pairs, [cell for cell in (*olds, *news) if cell.id not in paired]


def pair_cells(
    old: Sequence[Cell], new: Sequence[Cell], baseline: str, candidate: str
) -> list[tuple[Cell, Cell]]:
    """Cells that can have no twins: by suite or, where a side has several labels, by every axis too."""
    if len(_labels(old)) == len(_labels(new)) == 1:
        olds, news = ({cell.suite: cell for cell in side} for side in (old, new))
        if olds.keys() != news.keys():
            raise UsageError(
                f"{baseline} runs {', '.join(cell.suite for cell in old)} and {candidate} runs "
                f"{', '.join(cell.suite for cell in new)}. Name one suite, as in {old[0].id}."
            )
        return [(olds[suite], news[suite]) for suite in olds]
    # What all of one side has, and the other lacks, is what the two are compared for.
    gated = {axis for axis, _ in _shared_values(old) ^ _shared_values(new)}
    old_variants, new_variants = ({_variant(cell, gated): cell for cell in side} for side in (old, new))
    if old_variants.keys() != new_variants.keys() or not len(old) == len(new) == len(old_variants):
        name, several = (baseline, old) if len(_labels(old)) > 1 else (candidate, new)
        raise UsageError(f"{name} stands for several toolchains. Name one of {', '.join(_labels(several))}.")
    return [(old_variants[key], new_variants[key]) for key in old_variants]


def _pair_within_a_vendor(
    olds: Sequence[Cell], news: Sequence[Cell], old_side: Side, new_side: Side
) -> list[tuple[Cell, Cell]]:
    first_olds, first_news = _foremost(olds, old_side), _foremost(news, new_side)
    pairs = []
    if _are_each_others_rows(first_olds, first_news, old_side, new_side):
        pairs = pair_cells(first_olds, first_news, old_side.label, new_side.label)
    for cell in _foremost_first(olds, first_olds):
        is_paired = any(cell.id == old.id for old, _ in pairs)
        if not is_paired and (twin := _candidate_for(cell, old_side, new_side, first_olds)):
            pairs.append((cell, twin))
    for cell in _foremost_first(news, first_news):
        is_paired = any(cell.id == new.id for _, new in pairs)
        baselines = [old for old, _ in pairs]
        if not is_paired and (twin := _baseline_for(cell, old_side, new_side, first_news, baselines)):
            pairs.append((twin, cell))
    return pairs or _unlisted_pairs(old_side, new_side)


def _like_the_baseline(news: Sequence[Cell], new_side: Side, old_side: Side) -> list[Cell]:
    """To name a part of the baseline leaves the candidate's other cells out on purpose."""
    narrowing = dict(old_side.axes)
    if old_side.suite and _labels(old_side.listed()) == [old_side.label]:
        narrowing = {**dict.fromkeys(axis for cell in news for axis in axes_of(cell)), **narrowing}
    narrowed = replace(new_side, axes={**narrowing, **new_side.axes})
    return [cell for cell in news if narrowed.has(cell)]


def _foremost(cells: Sequence[Cell], side: Side) -> list[Cell]:
    """Those with the side's very label, else all that could have a twin."""
    exact = [cell for cell in cells if cell.label == side.label]
    return exact or [cell for cell in cells if not _is_bound(cell, side)]


def _foremost_first(cells: Sequence[Cell], foremost: Sequence[Cell]) -> list[Cell]:
    return sorted(cells, key=lambda cell: cell not in foremost)


def _is_bound(cell: Cell, side: Side) -> bool:
    return any(axis in axes_of(cell) and axis not in side.axes for axis in _BOUND_TO_A_RELEASE)


def _are_each_others_rows(olds: Sequence[Cell], news: Sequence[Cell], old_side: Side, new_side: Side) -> bool:
    """A project's row for a new release often has a newer gcc or architecture, or another name.

    Any other difference could hide what the release changed, as a move from Debug to Release would.
    """
    if not len(_labels(olds)) == len(_labels(news)) == 1:
        return False
    allowed = {"arch", "name", *old_side.axes, *new_side.axes}
    if not (olds[0].toolchain.clang or news[0].toolchain.clang):
        allowed.add("host")
    return differing(olds[0], news[0]) <= allowed


def _candidate_for(cell: Cell, old_side: Side, new_side: Side, foremost: Sequence[Cell]) -> Cell | None:
    """What the baseline has must work on the candidate too, whatever the candidate's rows leave out."""
    try:
        twin = new_side.twin_of(cell, _not_inherited(cell, old_side, new_side, foremost))
    except UsageError as error:
        if _is_bound(cell, old_side) and not new_side.has_release_of(cell):
            return None
        if successor := _with_a_later_host(cell, new_side):
            return successor
        raise UsageError(
            f"{cell.id} has no counterpart in {new_side.label}: {error} To gate the rest, name less of the "
            "baseline, or give the candidate a row."
        ) from error
    is_made_up = twin.row is None and not new_side.has_release_of(cell)
    return None if is_made_up and _is_bound(cell, old_side) else twin


def _with_a_later_host(cell: Cell, side: Side) -> Cell | None:
    """The side's own cell that has another release of the same host compiler, and no other difference."""
    if side.release is None:  # Its cells are of any release, and another one says nothing of this one.
        return None
    for other in side.listed():
        is_same_family = bool(other.toolchain.clang) == bool(cell.toolchain.clang)
        if other.suite == cell.suite and is_same_family and differing(cell, other) == {"host"}:
            return other
    return None


def _baseline_for(
    cell: Cell, old_side: Side, new_side: Side, foremost: Sequence[Cell], baselines: Sequence[Cell]
) -> Cell | None:
    """What only the candidate can have, such as a new gcc, is held against the baseline's nearest cell."""
    if _is_bound(cell, new_side) and not old_side.has_release_of(cell):
        return None
    unset = _not_inherited(cell, new_side, old_side, foremost)
    others = [other for other in baselines if other.suite == cell.suite]
    others = [other for other in others if release_of(other) == release_of(cell)] or others
    # Lists run from old to new, so of equally near cells the last is the likeliest forerunner.
    nearest = min(reversed(others), key=lambda other: len(differing(cell, other)), default=None)
    try:
        twin = old_side.twin_of(cell, unset)
    except UsageError:
        if nearest is None:
            raise
        return nearest
    if nearest and architecture_problem(twin.toolchain, twin.arch, old_side.config.catalog):
        return old_side.twin_of(replace(cell, arch=nearest.arch), unset)
    return nearest if nearest and old_side.is_excluded(twin, cell) else twin


def _not_inherited(cell: Cell, own: Side, other: Side, foremost: Sequence[Cell]) -> Axes:
    """A twin has no need of a row's name, unless that tells it from another twin."""
    unset: dict[str, None] = {}
    if own.axes.get("cusparse"):
        unset["cusparse"] = None
    is_only_row = len({model.row_name for model in foremost}) == 1 and cell in foremost
    if is_only_row and not other.listed() and len({model.row_name for model in own.listed()}) == 1:
        unset["name"] = None
    return unset


def _unlisted_pairs(old_side: Side, new_side: Side) -> list[tuple[Cell, Cell]]:
    """Neither side has cells of its own, so both copy those of their release, or a row of its vendor."""
    models = old_side.of_its_release() if old_side.release == new_side.release else []
    if old_side.release is None:
        raise UsageError(
            f"no cell of the matrix has {old_side.label} or {new_side.label}. "
            f"Add one to a row, or put a release before each, as in cuda-13.5-{new_side.label}."
        )
    unset = {} if models else {"cusparse": None, "name": None}
    models = models or _first_row(old_side)
    return [(old_side.twin_of(model, unset), new_side.twin_of(model, unset)) for model in models]


def _plainest(side: Side) -> list[Cell]:
    """For a gate between two vendors, where neither side can copy the other's rows."""
    if listed := _foremost(side.listed(), side):
        return listed
    twins = (side.twin_of(model, {"cusparse": None, "name": None}) for model in _first_row(side))
    return list({twin.id: twin for twin in twins}.values())


def _first_row(side: Side) -> list[Cell]:
    assert side.release
    models = first_row(side.matrix, side.release, side.suite)
    if not side.suite:
        return models
    check_suite(side.config, side.suite, side.release.vendor)
    return [replace(model, suite=side.suite) for model in models]


def _labels(cells: Sequence[Cell]) -> list[str]:
    return list(dict.fromkeys(cell.label for cell in cells))


def _shared_values(cells: Sequence[Cell]) -> set[tuple[str, str]]:
    return set.intersection(*(set(axes_of(cell).items()) for cell in cells))


def _variant(cell: Cell, gated: set[str]) -> tuple[object, ...]:
    return cell.suite, *sorted(item for item in axes_of(cell).items() if item[0] not in gated)
