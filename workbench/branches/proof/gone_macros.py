"""The macros that a change removes from the whole project, so that their definitions may go too."""

import re
from functools import cached_property

from workbench.branches.project import SourceProject
from workbench.branches.proof.pasting import PastedNames
from workbench.branches.source import IDENTIFIER, may_use, without_comments
from workbench.branches.tree import language
from workbench.docs.files import is_documentation


class GoneMacros:
    def __init__(self, base: SourceProject, head: SourceProject, changed: list[str]) -> None:
        self._base, self._head, self._changed = base, head, changed
        self._doubts: dict[str, str | None] = {}

    def __contains__(self, name: str) -> bool:
        return self.doubt(name) is None

    def doubt(self, name: str) -> str | None:
        """Why something may still depend on this macro."""
        if name not in self._doubts:
            self._doubts[name] = self._find_doubt(name)
        return self._doubts[name]

    def _find_doubt(self, name: str) -> str | None:
        base = self._base
        if user := self._user(name):
            return f"{user} may use {name}"
        if base.includes.is_like_a_librarys(name):
            return f"a library's header may test {name}"
        for path in base.tree.definers.get(name, ()):
            if base.scripts.may_be_installed(path):
                return f"{path} may be installed, and another project may use {name}"
            if base.includes.is_unit(path) and not base.includes.is_private(path, name):
                return f"a header that {path} includes may test {name}"
        was_used = any(_is_used_in(base, path, name) for path in self._changed if language(path) == "c")
        if not was_used:
            return f"the project never used {name}, so a header from outside it may"
        if self._may_be_pasted(name):
            return f"a macro may paste the name {name} together"
        return None

    def _may_be_pasted(self, name: str) -> bool:
        base, head = self._base, self._head
        # A `-D` reaches every file.
        definers = base.tree.definers.get(name) or head.tree.summaries
        users = head.includes.leading_to(definers)
        pasting = [path for path in head.includes.reached_from(users) if "##" in head.tree.text(path)]
        if not pasting:
            return False
        code = "\n".join(without_comments(head.tree.text(path)) for path in users)
        return name in PastedNames(
            filter(None, map(head.tree.source, pasting)), set(IDENTIFIER.findall(code))
        )

    def _user(self, name: str) -> str | None:
        tree = self._head.tree
        if definers := tree.definers.get(name):
            return definers[0]
        for path, text in self._texts.items():
            if path in tree.summaries:
                if may_use(text, name):
                    return path
            elif name in text and re.search(rf"(?<!\w)D?{name}\b", _without_comments(path, text)):
                return path
        return None

    @cached_property
    def _texts(self) -> dict[str, str]:
        tree = self._head.tree
        return {path: tree.text(path) for path in tree.paths if not is_documentation(path)}


def _without_comments(path: str, text: str) -> str:
    return re.sub(r"(?m)^\s*#(?!cmakedefine).*", "", text) if language(path) == "cmake" else text


def _is_used_in(project: SourceProject, path: str, name: str) -> bool:
    """Other than by defining it, or by the `#ifndef` before a default."""
    pattern = rf"(?m)^[ \t]*#[ \t]*(?:ifndef[ \t]+{name}\s+#[ \t]*)?(?:define|undef)[ \t]+{name}\b"
    return may_use(re.sub(pattern, "", project.tree.text(path)), name)
