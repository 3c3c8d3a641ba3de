"""Signs that a project does not build with the newest releases. A gate needs a baseline that builds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace
from packaging.version import Version

from workbench.api_index import ABSENT, read_index
from workbench.catalog import Catalog
from workbench.matrix.schema import Row
from workbench.starter.draft import Draft
from workbench.starter.project import Project
from workbench.starter.toolkits import Toolkit, rivals

_STANDARD = re.compile(r"(?:-std[= ](?:c|gnu)\+\+|(?:CXX|CUDA)_STANDARD +|(?:cxx|cuda)_std_)(\d\d)")
_WORD = re.compile(r"\.?\w+(?:::\w+)*")


class Ceiling(NamedTuple):
    release: str
    reason: str


def with_baseline(row: Row, project: Project, draft: Draft, catalog: Catalog) -> Row:
    """The draft gets a doubt for each change."""
    vendor = draft.toolkit.vendor
    versions, ceiling = getattr(row, vendor), _lowest_ceiling(project, draft, catalog)
    installable = [release.version for release in catalog.releases(vendor) if release.recipe]
    if not ceiling or ceiling.release not in installable or Version(ceiling.release) >= Version(versions[0]):
        return row
    row = replace(row, **{vendor: (ceiling.release, versions[-1])})
    draft.doubts.append(f"The row starts at {vendor}-{ceiling.release}, since {ceiling.reason}.")
    if _standard(draft) == "11" and (gcc := draft.toolkit.gcc_for_cxx11):
        row = replace(row, gcc=(gcc,))
        draft.doubts.append(
            f"It has gcc {gcc}, since that release cannot read a newer one's headers as C++11."
        )
    return row


def _standard(draft: Draft) -> str:
    return str(max(_STANDARD.findall(draft.build_text), default="17"))


def _lowest_ceiling(project: Project, draft: Draft, catalog: Catalog) -> Ceiling | None:
    ceilings = [
        *_for_dialect(project, draft),
        *_for_architectures(draft, catalog),
        *_for_removed_names(project, draft),
    ]
    return min(ceilings, key=lambda ceiling: Version(ceiling.release), default=None)


def _for_dialect(project: Project, draft: Draft) -> Iterator[Ceiling]:
    toolkit, standard = draft.toolkit, _standard(draft)
    headers = [include.header for include in project.foreign_includes(draft.sources)]
    uses_templates = any(header.startswith(toolkit.templates) for header in headers)
    if uses_templates and standard < "17" and toolkit.last_without_cxx17:
        yield Ceiling(toolkit.last_without_cxx17, f"it uses Thrust or CUB as C++{standard}")


def _for_architectures(draft: Draft, catalog: Catalog) -> Iterator[Ceiling]:
    releases = [release for release in catalog.releases(draft.toolkit.vendor) if release.recipe]
    for arch in sorted(draft.fixed_architectures):
        able = [release for release in releases if arch in release.architectures]
        if able and able[-1] is not releases[-1]:
            yield Ceiling(able[-1].version, f"it always compiles for {arch}")


def _is_for_a_rival(path: str, toolkit: Toolkit) -> bool:
    parts = set(re.split("[/._-]", path.lower()))
    is_own = path.endswith(toolkit.suffixes) or not parts.isdisjoint(toolkit.words)
    return not is_own and any(parts.intersection(rival.words) for rival in rivals(toolkit))


def _for_removed_names(project: Project, draft: Draft) -> Iterator[Ceiling]:
    words: set[str] = set()
    provided: set[str] = set()
    for name in draft.sources:
        if not _is_for_a_rival(name, draft.toolkit):
            words.update(_WORD.findall(project.code_for_any_release(name).replace("->", ".")))
            provided |= project.names_provided_for(name)
    words -= provided
    for library in read_index().libraries:
        newest_major = Version(library.releases[-1]).major
        for group in library.groups if library.vendor == draft.toolkit.vendor else ():
            last = library.releases[len(group.states.rstrip(ABSENT)) - 1]
            # What went earlier would not build with any release that is still worth a gate.
            if group.states[-1] != ABSENT or Version(last).major < newest_major - 1:
                continue
            for name in group.names:
                owner, _, member = name.rpartition("::")
                if words.issuperset((owner, f".{member}") if group.kind == "member" else (name,)):
                    yield Ceiling(".".join(last.split(".")[:2]), f"it uses {name}, which later releases lack")
