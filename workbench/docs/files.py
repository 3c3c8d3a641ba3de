"""Which files speak to a project's users, and their text."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from workbench.docs.sections import Sections, Spans
from workbench.errors import Unavailable, UsageError
from workbench.files import project_files
from workbench.paths import cache_folder

MAX_BYTES = 4 << 20
_PROSE = re.compile(
    r"\.(md|mdx|markdown|rst|adoc)$|(^|/)(readme|install\w*|changelog|changes|news)(\.txt)?$|(^|/)docs?/.*\.txt$",
    re.IGNORECASE,
)
_READ_BY_TOOLS = re.compile(
    r"(CMakeLists|(?i:requirements|constraints)[^/]*)\.txt$|(^|/)install(\w*|\w+\.txt)$"
)
_RECIPE = re.compile(
    r"(docker|container|jenkins)file[^/]*$|\.(ya?ml|docker)$|(^|/)\.?(ci|github|gitlab|circleci|buildkite)/.*\.sh$",
    re.IGNORECASE,
)
_HISTORY = re.compile(
    r"(^|[/_.-])(change[-_]?logs?|changes|history|news|releases?|rel(ease)?[-_]?notes|whats[-_]?new|upgrad\w+"
    r"|migrati\w+|blog|posts|20\d\d-\d\d)(?![a-z])",
    re.IGNORECASE,
)
_HISTORY_HEADING = re.compile(
    r"(?i)\b(change ?log|changes|history|news|release notes|what.s new)\b"
    r"|^\W*(v|version |release )?\d+\.\d+(\.\d+)?\W*(\d{4}|$)"
)
_GENERAL = re.compile(
    r"(?i)install|build|compil|require|prerequisite|dependenc|getting.?started|quick.?start|setup|contributing"
    r"|^(docs?/(source/)?)?(readme|index)\.\w+$"
)
_OF_A_PART = re.compile(
    r"(?i)^(?!docs?/contrib/)(.*/)?(contrib|examples?|samples?|demos?|tests?|bench(marks?|s)?|plugins?"
    r"|third.?party|3rdparty|extern(al)?s?|vendor(ed)?)/"
)
_IGNORED = re.compile(
    r"^[^\w\n]*workbench: ?ignore[^\w\n]*\n(?:\r?\n)?(?:[ \t]*\S.*\n?)*|^.*workbench: ?ignore.*", re.MULTILINE
)
# A fence that is still open at the end, or where the next one names its language, hides nothing.
_FENCED = re.compile(
    r"^[ \t]*(`{3,}+|~{3,}+)[^`\n]*\n(?:(?![ \t]*\1).*\n)*+[ \t]*\1[`~]*+(?![\w{])", re.MULTILINE
)


@dataclass(frozen=True)
class Page:
    path: Path
    name: str
    """Relative to the folder that is checked."""
    text: str
    is_alone: bool = False
    """It was named by itself, so its folder says nothing."""

    @property
    def is_prose(self) -> bool:
        return bool(_PROSE.search(self.name))

    def is_history_at(self, position: int) -> bool:
        """In a changelog or the like, or under a heading that says so."""
        if not self.is_prose:
            return False
        headings = self.sections.headings_at(position)
        return bool(_HISTORY.search(self.name)) or any(map(_HISTORY_HEADING.search, headings))

    @property
    def is_front_page(self) -> bool:
        return self.path.stem.lower() == "readme" and ("/" not in self.name or self.is_alone)

    @property
    def is_general(self) -> bool:
        """Whether its name says that it is about the whole project, or about installing it."""
        return self.is_front_page or bool(_GENERAL.search(self.name))

    @property
    def is_of_a_part(self) -> bool:
        """An example or a plug-in has needs of its own."""
        if self.is_front_page or self.is_alone:
            return False
        return self.path.stem.lower() == "readme" or bool(_OF_A_PART.search(self.name))

    @cached_property
    def examples(self) -> Spans:
        """The fenced code blocks."""
        has_fences = self.is_prose and not self.name.endswith(".rst")
        return Spans(_FENCED.finditer(self.text) if has_fences else ())

    @cached_property
    def ignored(self) -> Spans:
        """What a `workbench: ignore` comment covers."""
        return Spans(_IGNORED.finditer(self.text) if "workbench:" in self.text else ())

    @cached_property
    def sections(self) -> Sections:
        return Sections(self.text, self.examples)

    def line_at(self, position: int) -> int:
        return bisect_left(self._line_ends, position) + 1

    @cached_property
    def _line_ends(self) -> list[int]:
        return [end.start() for end in re.finditer("\n", self.text)]


def is_documentation(name: str) -> bool:
    """Whether only people read this file."""
    return bool(_PROSE.search(name)) and not _READ_BY_TOOLS.search(name)


def read_pages(path: Path, exclude: Sequence[str]) -> tuple[list[Page], dict[str, str]]:
    """The pages at or under `path`, and the reason for each that cannot be read."""
    if not path.exists():
        raise UsageError(f"{path} does not exist. Name a folder or a file.")
    if path.is_dir():
        names = project_files(path.resolve(), cache_folder())
        wanted = (name for name in names if _PROSE.search(name) or _RECIPE.search(name))
        files = {name: path / name for name in wanted if not any(fnmatchcase(name, glob) for glob in exclude)}
        files = {name: file for name, file in files.items() if not file.is_symlink()}
    else:
        files = {str(path): path}
    if not files:
        raise Unavailable(f"{path} holds no docs, Dockerfiles or CI files. Name the project's folder.")
    pages, unread = [], {}
    for name, file in files.items():
        if file.stat().st_size > MAX_BYTES:
            unread[name] = "it is over 4 MiB; leave it out with --exclude"
        elif b"\0" in (content := file.read_bytes()):
            unread[name] = "it is UTF-16 or binary; save it as UTF-8, or leave it out with --exclude"
        else:
            pages.append(Page(file, name, content.decode(errors="surrogateescape"), file == path))
    return pages, unread
