"""A template in a library that we cannot read may call a function by the types of its arguments alone."""

import re

from workbench.branches.other_platforms import FAMILIAR_HEADER
from workbench.branches.project import SourceProject
from workbench.branches.source import IDENTIFIER

_OWN_TYPE = re.compile(r"\b(?:struct|class|union|enum)\s+(?:class\s+|struct\s+)?(\w+)")


def is_open_to_lookup(project: SourceProject, path: str, parameters: str) -> bool:
    """Whether they name a type of the project's, in a file that sees an unfamiliar library.

    The names that the standard library and the vendors' call in this way are known, and kept apart.
    """
    files = project.includes.reached_from([path])
    outside = (
        spelled[1:]
        for file in files
        for spelled in project.tree.summaries[file].includes
        if not project.includes.resolve(file, spelled).files
    )
    if all(FAMILIAR_HEADER.match(header) and not header.startswith("boost/") for header in outside):
        return False
    words = set(IDENTIFIER.findall(parameters))
    return any(words.intersection(_OWN_TYPE.findall(project.tree.text(file))) for file in files)
