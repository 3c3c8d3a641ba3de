"""The text of a starter config."""

import json
from collections.abc import Mapping, Sequence

import tomli_w

from workbench.matrix.schema import Row
from workbench.starter.draft import Draft, Line
from workbench.vendors import VENDORS

SUPPORT = """\
# What your project promises. `workbench branches` calls code dead on the word of these lines, so
# they have no default: a platform that you leave out is unknown, and its branches are kept.
# `workbench branches suggest` proposes what else it should know.
[support]
# cuda = ">=11.8"      # a range, or "none"
# rocm = ">=5.7"
# oneapi = ">=2024.2"
# cpu = "none"         # "any" if it also builds with no GPU toolkit

# A row is the product of its lists, and rows add up.
"""
EXAMPLE_SUITE = """\
# Your own project as a suite. Add `suite = ["sparse", "mylib"]` to a row to run it.
# [suite.mylib]
# packages = ["cmake", "ninja"]
# build = "cmake -S . -B $BUILD -G Ninja && cmake --build $BUILD"
# test = "ctest --test-dir $BUILD --output-junit $OUT/junit.xml"
"""
_LONGEST_NOTE = 160


def row_text(row: Row, suite: str | None = None) -> str:
    lines = ["[[matrix]]"]
    lines += [f"{key} = {json.dumps(getattr(row, key))}" for key in (*VENDORS, "gcc") if getattr(row, key)]
    if suite:
        lines.append(f'suite = ["{suite}"]')
    lines.append(f'device = "{row.device}"  # "gpu", "cpu", or "none" to compile only')
    return "\n".join(lines) + "\n\n"


def suite_text(name: str, draft: Draft) -> str:
    lines = [f"# {printable(doubt)}" for doubt in dict.fromkeys(draft.doubts)]
    lines += [f"[suite.{name}]", *_list("packages", draft.packages), *_list("pip", draft.pip)]
    if draft.download:
        lines += _commented([Line('network = "build"', draft.download)])
    lines.append(_string("build", "".join(f"{line}\n" for line in _commented(draft.build))))
    if draft.test:
        lines.append(_string("test", draft.test))
    if draft.exit_code_test:
        lines.append("# Guessed: its exit code tells whether the tests passed.")
        lines.append(_string("exit_code_tests.check", draft.exit_code_test))
    if not (draft.test or draft.exit_code_test):
        lines.append("# No test was found. To run something, give the row a device, and add `test` or this:")
        lines.append('# exit_code_tests.smoke = "$BUILD/my_program"')
    return "\n".join(lines) + "\n\n"


def printable(note: str) -> str:
    """A note may quote the project, whose words must not end the comment or reach the terminal raw."""
    return "".join(letter if letter.isprintable() else "?" for letter in note[:_LONGEST_NOTE])


def _list(key: str, entries: Mapping[str, str]) -> list[str]:
    if not any(entries.values()):
        return [f"{key} = {json.dumps(list(entries))}"] if entries else []
    lines = [Line(f"  {json.dumps(name)},", note) for name, note in entries.items()]
    return [f"{key} = [", *_commented(lines), "]"]


def _commented(lines: Sequence[Line]) -> list[str]:
    width = max((len(line.text) for line in lines if line.note), default=0)
    return [f"{line.text:{width}}  # {printable(line.note)}" if line.note else line.text for line in lines]


def _string(key: str, text: str) -> str:
    if "\n" in text and "'''" not in text:
        return f"{key} = '''\n{text}'''"
    return key + tomli_w.dumps({"k": text}, multiline_strings=True).strip().removeprefix("k")
