"""Draft a suite for a Python package with compiled extensions."""

import re
import tomllib
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement

from workbench.starter import packages, settings
from workbench.starter.cmake import configure
from workbench.starter.draft import Draft, Line, path_word
from workbench.starter.meson import configure_meson
from workbench.starter.project import Project, within
from workbench.starter.toolkits import Toolkit

_READS_VARIABLE = re.compile(
    r"""(?:getenv|environ\.get|environ)\s*[(\[]\s*["'](\w+)["'](.*)|["'](\w+)["'] in os\.environ"""
)
_IMPORT = re.compile(r"^\s*(?:from|import) +(\w+)", re.MULTILINE)
_BUILD_MODULES = {
    "Cython": "cython",
    "numpy": "numpy",
    "packaging": "packaging",
    "pybind11": "pybind11",
    "skbuild": "scikit-build",
    "torch": "torch",
    "wheel": "wheel",
}
_REQUIREMENTS = re.compile(r"(setup|install)_requires\s*=\s*\[((?:[^\[\]]|\[[^\[\]]*\])*+)\]")
_STRING = re.compile(r"""["']([^"'\n]+)["']""")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_FROM_CONDA = ("cmake", "ninja", "meson")


def read_python(project: Project, folder: str, toolkit: Toolkit) -> Draft:
    script = project.text(within(folder, "setup.py"))
    pyproject = _toml(project.text(within(folder, "pyproject.toml")))
    backend = str(_lookup(pyproject, "build-system", "build-backend"))
    draft = Draft(toolkit, "Python", project.own_files(folder), script)
    draft.packages["python=3.12"] = ""
    _add_requirements(draft, script, pyproject)
    install = f"pip install --verbose --no-build-isolation --no-deps {path_word(folder)}"

    has_cmake = within(folder, "CMakeLists.txt") in project.names
    if has_cmake and re.search("scikit.build|skbuild|cmake", backend + script, re.IGNORECASE):
        draft.add_options(configure(draft, project, folder).options)
        draft.build.append(Line('export CMAKE_ARGS="${options[*]}"'))
    elif backend == "mesonpy":
        draft.add_options(configure_meson(draft, project, folder))
        install += ' "${options[@]/#/-Csetup-args=}"'
    else:
        _configure_setuptools(draft, project, folder, script)
    if re.search(
        "setuptools.scm|hatch.vcs|use_scm_version", script + project.text(within(folder, "pyproject.toml"))
    ):
        draft.pip["setuptools-scm"] = ""
        draft.build.append(Line("export SETUPTOOLS_SCM_PRETEND_VERSION=0", "the suite's copy has no .git"))
    draft.build += [*_variables(script, toolkit), Line(install)]
    if draft.download is None and re.search(r"urlretrieve|urlopen", script):
        draft.doubts.append('setup.py can download files. If it must, add network = "build".')
    _add_tests(draft, project, folder)
    return draft


def _configure_setuptools(draft: Draft, project: Project, folder: str, script: str) -> None:
    toolkit = draft.toolkit
    uses_torch = "cpp_extension" in script and toolkit.torch_export is not None
    is_called = uses_torch or re.search(toolkit.compiler_sign, script)
    draft.uses_toolkit = bool(is_called and project.sources_for(toolkit, folder))
    packages.add_for_includes(draft, project.foreign_includes(draft.sources))
    if uses_torch:
        draft.packages["ninja"] = ""
        packages.add_for_libraries(draft, ("cublas", "cusolver"))  # PyTorch's own headers include theirs.
        draft.build.append(Line(f"export {toolkit.torch_export}"))
        draft.doubts.append("PyTorch refuses a toolkit of another major release than its own: see `pip`.")
    else:
        draft.export_architecture()
    if "cuda.is_available()" in script and "FORCE_CUDA" not in script:
        draft.doubts.append(
            "setup.py asks torch.cuda.is_available(), and a build has no GPU. Take that test out."
        )


def _variables(script: str, toolkit: Toolkit) -> list[Line]:
    """Those that setup.py reads."""
    uses = {name or tested: rest for name, rest, tested in _READS_VARIABLE.findall(script)}
    forcing = [name for name in uses if re.fullmatch(r"(\w+_)?FORCE_BUILD", name, re.ASCII)]
    lines = []
    for name in [*settings.switches(uses, toolkit), *forcing]:
        compared = re.search(r"""==\s*["'](1|true|on|yes)["']""", uses[name], re.IGNORECASE)
        lines.append(Line(f"export {name}={compared[1] if compared else 1}", settings.TURNS_IT_ON))
    return lines


def _add_requirements(draft: Draft, script: str, pyproject: dict[str, Any]) -> None:
    stated = _lookup(pyproject, "build-system", "requires") or ["setuptools"]
    imported = [_BUILD_MODULES[module] for module in _IMPORT.findall(script) if module in _BUILD_MODULES]
    in_script = [text for _, listed in _REQUIREMENTS.findall(script) for text in _STRING.findall(listed)]
    at_run_time = _lookup(pyproject, "project", "dependencies")
    seen = set(_FROM_CONDA)
    for texts in (stated, imported, in_script, at_run_time):
        for text in texts if isinstance(texts, list) else ():
            try:
                requirement = Requirement(str(text))
            except InvalidRequirement:
                continue
            if requirement.url:
                draft.doubts.append(f"{requirement.name} comes from a URL: install it in `build`.")
            elif requirement.name.lower() not in seen and _holds_here(requirement):
                seen.add(requirement.name.lower())
                extras = f"[{','.join(sorted(requirement.extras))}]" if requirement.extras else ""
                draft.pip[f"{requirement.name}{extras}{requirement.specifier}"] = ""


def _holds_here(requirement: Requirement) -> bool:
    cell = {"python_version": "3.12", "python_full_version": "3.12.0", "extra": ""}
    try:
        return requirement.marker is None or requirement.marker.evaluate(cell)
    except (ValueError, KeyError):
        return False


def _add_tests(draft: Draft, project: Project, folder: str) -> None:
    tests = [name for name in project.own_files(folder) if _TEST_FILE.search(name)]
    if not tests:
        return
    usual = [within(folder, name) for name in ("tests", "test")]
    place = next((name for name in usual if any(test.startswith(f"{name}/") for test in tests)), folder)
    draft.pip.setdefault("pytest", "")
    # Not `python -m pytest`, which would import the sources in place of what was built.
    draft.test = f"pytest --import-mode=importlib --junitxml=$OUT/junit.xml {path_word(place)}"


def _toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError):  # pip will say so itself.
        return {}


def _lookup(file: dict[str, Any], table: str, key: str) -> object:
    found = file.get(table)
    return found.get(key) if isinstance(found, dict) else None
