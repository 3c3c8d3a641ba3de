"""Bring the docs up to the new minimums: the sentences that state one, and the support table."""

from collections.abc import Sequence

from workbench.branches.findings import Edit, apply_edits
from workbench.branches.floors import Floor
from workbench.branches.project import SourceProject
from workbench.docs.files import Page, read_pages
from workbench.docs.minimums import StatedMinimum, mentions_in, minimums_in, project_words
from workbench.docs.table import stale_tables
from workbench.errors import Unavailable
from workbench.matrix.config import Config


def raise_docs(project: SourceProject, config: Config, floors: Sequence[Floor]) -> dict[str, str]:
    """`config` has the new minimums."""
    try:
        pages, _ = read_pages(project.tree.root, project.facts.exclude)
    except Unavailable:
        # The project has no docs.
        return {}
    words = project_words(config, pages)
    texts = {}
    # A version in a Dockerfile or a CI script chooses what is installed, and is for a person to change.
    for page in (page for page in pages if page.is_prose and project.is_selected(page.name)):
        edits = [
            Edit(_offset(page, span.start), _offset(page, span.stop), table.encode().decode("latin-1"))
            for span, table in stale_tables(page, config)
        ]
        for minimum in minimums_in(page, mentions_in(page), words):
            for floor in floors:
                if _is_outdated(minimum, floor):
                    edits.append(Edit(minimum.span.start, minimum.span.stop, floor.version))
        if edits:
            texts[page.name] = apply_edits(project.tree.text(page.name), edits)
    return texts


def _is_outdated(minimum: StatedMinimum, floor: Floor) -> bool:
    mention = minimum.mention
    is_replaceable = minimum.subject != "other" and mention.stands_alone and not mention.is_exclusive
    # "CUDA 12 or later" promises 12.0.
    numbers = (*mention.numbers, 0) if mention.is_minimum else mention.numbers
    return is_replaceable and mention.vendor == floor.name and floor.drops(numbers)


def _offset(page: Page, position: int) -> int:
    return len(page.text[:position].encode(errors="surrogateescape"))
