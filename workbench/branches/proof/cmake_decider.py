"""Let CMake decide a test of a toolkit's version."""

import re
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from workbench.branches.proof.script_samples import ReleaseSample
from workbench.branches.scripts import cmake_conditions as cmake
from workbench.branches.scripts.outline import Statement


class CMakeDecider:
    def __init__(self, sample: ReleaseSample, script: str, own: set[str], platforms: set[str]) -> None:
        """`own` are the variables that hold no toolkit's version; `platforms`, all that are tried."""
        self._sample, self._own = sample, own
        required = {
            variable.platform for variable in cmake.VARIABLES.values() if re.search(variable.setter, script)
        }
        # A script that requires two toolkits is judged with each of them, as far as it can be.
        self._others = set() if sample.toolkit.platform in required else required & platforms

    def requires_another_toolkit(self, command: Statement) -> bool:
        """What follows such a command is judged with that toolkit, provided that it is supported."""
        foreign = (name for name, variable in cmake.VARIABLES.items() if variable.platform in self._others)
        return any(cmake.is_set(name, [command]) for name in foreign)

    def __call__(self, condition: str, earlier: list[Statement]) -> bool | str:
        """The condition's value, or the condition itself. `earlier` are the commands sure to have run."""
        names = [found[1] for found in cmake.COMPARISON.finditer(condition)]
        rest = cmake.COMPARISON.sub("", condition)
        if not names or re.sub(r"\b(AND|OR|NOT)\b|[()\s]", "", rest):
            return condition
        settings = ""
        for name in names:
            is_known = name in cmake.VARIABLES.keys() - self._own and cmake.is_set(name, earlier)
            if not is_known or (value := self._value(name)) is None:
                return condition
            settings += f"set({name} {value})\n"
        return _ask_cmake(settings, condition)

    def _value(self, name: str) -> str | None:
        variable = cmake.VARIABLES[name]
        if variable.macro not in self._sample.macros:
            return None
        major_weight, minor_weight = variable.scale
        major, rest = divmod(self._sample.macros[variable.macro], major_weight)
        if not minor_weight:
            return str(major)
        return f"{major}.{rest // minor_weight}.{self._sample.build}"


@cache
def _ask_cmake(settings: str, condition: str) -> bool | str:
    with tempfile.TemporaryDirectory(prefix="workbench-") as folder:
        script = Path(folder, "condition.cmake")
        text = f"{settings}if({condition})\nmessage(yes)\nelse()\nmessage(no)\nendif()\n"
        script.write_text(text, "latin-1")
        done = subprocess.run(["cmake", "-Wno-dev", "-P", script], capture_output=True, check=False)
    return {b"yes": True, b"no": False}.get(done.stderr.strip(), condition)
