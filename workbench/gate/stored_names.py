"""Pair stored cells, of which `compare` has only the ids."""

from collections.abc import Sequence


def match_ids(old: Sequence[str], new: Sequence[str]) -> list[tuple[str, str | None, str | None]]:
    """Each pair as a name for messages, then the baseline's id and the candidate's, if they have one.

    By suite when each side has one toolchain, else by id, less what tells the two sides apart.
    """
    olds, news = ({cell_id.rpartition("/")[2]: cell_id for cell_id in side} for side in (old, new))
    if (len(olds), len(news)) == (len(old), len(new)):
        return [(suite, olds.get(suite), news.get(suite)) for suite in olds | news]
    olds, news = _by_rest(old, _own_parts(old, new)), _by_rest(new, _own_parts(new, old))
    if (len(olds), len(news)) != (len(old), len(new)):
        olds, news = _by_rest(old, set()), _by_rest(new, set())
    return [(name, olds.get(rest), news.get(rest)) for rest, name in (olds | news).items()]


def _own_parts(side: Sequence[str], other: Sequence[str]) -> set[str]:
    """What every label of one side has and no label of the other, such as `13.4` or `gcc13`."""
    ours = [set(_parts(cell_id)) for cell_id in side]
    theirs = {part for cell_id in other for part in _parts(cell_id)}
    return set.intersection(*ours) - theirs if ours else set()


def _by_rest(side: Sequence[str], own_parts: set[str]) -> dict[str, str]:
    by_rest = {}
    for cell_id in side:
        label = "-".join(part for part in _parts(cell_id) if part not in own_parts)
        by_rest[f"{label}/{cell_id.partition('/')[2]}"] = cell_id
    return by_rest


def _parts(cell_id: str) -> list[str]:
    return cell_id.partition("/")[0].split("-")
