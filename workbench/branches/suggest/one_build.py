"""What one build's compile commands hint at. Another build may differ, so they prove nothing."""

from workbench.branches.project import SourceProject
from workbench.branches.suggest.facts import Fact
from workbench.branches.version_macros import NAMES


def from_compile_commands(project: SourceProject, name: str) -> Fact | None:
    build = project.build
    is_stated = name in project.definitions or name in project.facts.options
    if len(build.platforms) != 1 or is_stated or name in NAMES:
        return None
    values = build.definitions.get(name, set())
    if len(values) != 1 or not (value := min(values)).isdecimal():
        return None
    platform = min(build.platforms)
    evidence = f"compile_commands.json is of a build with {platform}, and defines it"
    doubt = "that is one build; others may leave it out, or define it on another platform"
    return Fact(((("define_on", platform, name), value),), evidence, doubt)
