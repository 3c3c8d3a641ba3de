"""Replay a real commit that raised a minimum: `suggest --write` and `raise` on its parent.

    python benchmarks/raise_replay.py CHECKOUT COMMIT 'cuda>=12.2' --support 'cuda>=12.0' rocm=none cpu=none

`--support` is what the project supported before. The checkout is only read.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from workbench.branches.tree import language


@dataclass
class Hunk:
    file: str
    old_lines: range
    """With its context."""
    removed: dict[int, str] = field(default_factory=dict)
    added: list[str] = field(default_factory=list)


def git(folder: Path, *arguments: str, given: bytes | None = None) -> bytes:
    identity = ("-c", "user.name=replay", "-c", "user.email=replay@example.com")
    command = ["git", "-C", str(folder), *identity, *arguments]
    return subprocess.run(command, input=given, capture_output=True, check=True).stdout


def workbench(folder: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "workbench", "branches", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def copy_parent(checkout: Path, commit: str, folder: Path) -> None:
    """A partial clone lacks some large files, which `git archive` would stop at."""
    entries = [
        entry.split(b"\t", 1) for entry in git(checkout, "ls-tree", "-rz", f"{commit}^").split(b"\0")[:-1]
    ]
    files = [(info.split(), path) for info, path in entries if b"blob" in info]
    blobs = git(checkout, "cat-file", "--batch", given=b"".join(info[2] + b"\n" for info, _ in files))
    position = 0
    for info, path in files:
        header = blobs[position : blobs.index(b"\n", position)]
        position += len(header) + 1
        if header.endswith(b"missing"):
            continue
        data = blobs[position : position + int(header.split()[2])]
        position += len(data) + 1
        file = folder / path.decode()
        file.parent.mkdir(parents=True, exist_ok=True)
        if info[0] == b"120000":
            file.symlink_to(data.decode())
        else:
            file.write_bytes(data)


def hunks_of(diff: bytes) -> list[Hunk]:
    hunks: list[Hunk] = []
    for part in re.split(r"(?m)^diff --git a/", diff.decode("latin-1"))[1:]:
        file = part.partition(" b/")[0]
        for found in re.finditer(r"(?m)^@@ -(\d+)(?:,(\d+))? .*\n((?:[-+ \\].*\n)*)", part):
            number = int(found[1])
            hunks.append(Hunk(file, range(number, number + int(found[2] or 1))))
            for line in found[3].split("\n"):
                if line.startswith("-"):
                    hunks[-1].removed[number] = line[1:].strip()
                if line.startswith("+"):
                    hunks[-1].added.append(line[1:].strip())
                number += line.startswith(("-", " "))
    return hunks


def removed_source(hunks: list[Hunk]) -> Counter[tuple[str, str]]:
    """By their text, since two diffs may choose different copies of a line like `#endif`."""
    return Counter(
        (hunk.file, text) for hunk in hunks if language(hunk.file) for text in hunk.removed.values()
    )


def line_before(ours: list[Hunk], file: str, line: int) -> int:
    """Where a line of the patched file was. `ours` have no context."""
    for hunk in ours:
        if hunk.file == file and hunk.old_lines.start + len(hunk.added) <= line:
            line += len(hunk.removed) - len(hunk.added)
    return line


def replay(arguments: argparse.Namespace, folder: Path) -> None:
    copy_parent(arguments.checkout, arguments.commit, folder)
    lines = (re.sub(r"(\w+)(?:=(?!=))?(.*)", r'\1 = "\2"', promise) for promise in arguments.support)
    (folder / "workbench.toml").write_text("\n".join(("[support]", *lines, "")), encoding="utf-8")
    for command in (("init",), ("add", "--force", "."), ("commit", "-m", "parent")):
        git(folder, *command)
    for command in (("suggest", "--write"), ("raise", arguments.minimum, "--write", "--format", "json")):
        done = workbench(folder, *command)
        if done.returncode:
            sys.exit(done.stderr)

    ours = hunks_of(git(folder, "diff", "--unified=0"))
    theirs = hunks_of(
        git(arguments.checkout, "diff", "--no-renames", f"{arguments.commit}^", arguments.commit)
    )
    left = json.loads(done.stdout)["left"]
    handled = {(hunk.file, line) for hunk in ours for line in hunk.removed}
    handled |= {(item["file"], line_before(ours, item["file"], item["line"])) for item in left}
    missed = [hunk for hunk in theirs if not any((hunk.file, line) in handled for line in hunk.old_lines)]
    for hunk in missed:
        sample = next(filter(None, (*hunk.removed.values(), *hunk.added)), "")
        print(f"neither changed nor listed: {hunk.file}:{hunk.old_lines.start}: {sample[:90]}")
    by_them, by_us = removed_source(theirs), removed_source(ours)
    print(f"source and CMake lines that they removed: {by_them.total()}")
    print(f"  of those, removed by raise: {(by_them & by_us).total()}")
    print(f"lines that only raise removed: {(by_us - by_them).total()}")
    print(f"their hunks: {len(theirs)}; changed or listed: {len(theirs) - len(missed)}")
    print(f"places listed: {len(left)}")
    proof = workbench(folder, "verify", "--base", "HEAD", "--proof-only")
    print(f"verify --proof-only exits {proof.returncode}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("checkout", type=Path)
    parser.add_argument("commit")
    parser.add_argument("minimum")
    parser.add_argument("--support", nargs="+", required=True)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the patched tree")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="workbench-replay-") as scratch:
        replay(arguments, arguments.keep or Path(scratch))


if __name__ == "__main__":
    main()
