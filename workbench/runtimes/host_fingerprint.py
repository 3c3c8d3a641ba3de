"""What tells one state of a host's toolchain from another: its variables, and the files that builds read."""

import os
import re
import shutil
import subprocess
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from workbench.hashing import digest
from workbench.vendors import COMPILERS, VENDORS

_BOOKKEEPING = re.compile(
    r"_ModuleTable\w*|__LMOD_\w+|__MODULES_\w+|\w+_modshare|_LMFILES_|LMOD_SETTARG_\w+"
    r"|CONDA_(SHLVL|PREFIX_\d+|PROMPT_MODIFIER)|PS1|PROMPT_COMMAND"
    r"|(\w+_)?SESSION(_?ID)?|DBUS_SESSION_BUS_ADDRESS|SSH_(AUTH_SOCK|AGENT_PID|CLIENT|CONNECTION|TTY)"
    r"|KRB5CCNAME|(SLURM|PBS|LSB)_JOB_?ID"
)
"""Variables that differ between logins or jobs, and that no compiler reads."""
_HOST_TOOLS = (
    "cc",
    "c++",
    "gcc",
    "g++",
    "clang",
    "clang++",
    "gfortran",
    "as",
    "ld",
    "cmake",
    "ninja",
    "make",
)
_COMPILER_VARIABLES = ("CC", "CXX", "FC", *(name for compiler in COMPILERS for name in compiler.variables))
_FLAG_VARIABLES = [name for compiler in COMPILERS for name in compiler.flag_variables]
_BEHIND_A_COMPILER = ("libexec/gcc", "lib/gcc", "lib64/gcc", "lib/clang", "include/c++")
_TOOLKIT_VARIABLES = re.compile(
    "|".join(
        [
            "CMAKE_PREFIX_PATH",
            r"\w+_ROOT",
            *(name for record in VENDORS.values() for name in record.home_variables),
        ]
    )
)
_TOOLKIT_FOLDERS = ("bin", "include", "lib", "lib64", "libexec", "nvvm", "targets", "llvm", "amdgcn")
_HEADER_VARIABLES = re.compile(r"CPATH|(C|CPLUS|CMAKE)_INCLUDE_PATH")
_HEADER_SUFFIXES = ("", ".h", ".hh", ".hpp", ".hxx", ".cuh", ".inc", ".inl")
_LIBRARY_VARIABLES = re.compile(r"(LD_|CMAKE_)?LIBRARY_PATH")
_SYSTEM_ROOTS = (Path("/"), Path("/usr"))
_SYSTEM_FILES = ("include/*sparse*", "lib*/lib*sparse*", "lib/*-linux-gnu/lib*sparse*")
_ABSOLUTE_PATH = re.compile(r"""(?:^|[\s=:;,'"]|-[IL])(/[^\s:;,'"$()|&<>]+)""")
_NO_DEPENDENCY = re.compile(r"/(usr|usr/lib|usr/lib64|tmp|var|home|opt|(dev|proc|sys)(/.*)?)?")
_DEPENDENCY_FILE = re.compile(r"\.(h|hh|hpp|hxx|cuh|inc|inl|c|cc|cpp|cu|a|so(\.\d+)*|cmake|pc)$")
_MOST_FILES = 500_000
_PACKAGE_DATABASES = ("/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages")


def host_fingerprint(variables: Mapping[str, str], compiler: str | None, packages: Iterable[Path]) -> str:
    """`packages` are further folders that belong to the toolchain."""
    settings = {name: value for name, value in variables.items() if not _BOOKKEEPING.fullmatch(name)}
    programs = _programs(variables)
    trees = set(packages)
    files = set(programs)
    for program in programs:
        trees |= {program.parent.parent / folder for folder in _BEHIND_A_COMPILER}

    toolkits = _folders_in(variables, _TOOLKIT_VARIABLES)
    if compiler:
        files.add(Path(compiler))
        toolkits.add(Path(compiler).resolve().parent.parent)
    for toolkit in toolkits:
        if toolkit in _SYSTEM_ROOTS:
            # Too much to walk, and the package manager knows when any of it changes.
            files |= set(map(Path, _PACKAGE_DATABASES))
            for pattern in _SYSTEM_FILES:
                files |= set(toolkit.glob(pattern))
        else:
            trees |= {toolkit / folder for folder in _TOOLKIT_FOLDERS}

    for tree in {Path(os.path.realpath(tree)) for tree in trees}:
        files |= set(_files_under(tree))
    # These may be working folders, so only what a compiler would take from them counts.
    for folder in _folders_in(variables, _HEADER_VARIABLES):
        files |= {path for path in _files_under(folder) if path.suffix in _HEADER_SUFFIXES}
    for folder in _folders_in(variables, _LIBRARY_VARIABLES):
        files |= {*folder.glob("lib*.so*"), *folder.glob("lib*.a")}

    files |= set(_python_packages(variables))

    # A compiler may be a script that starts another, of which only its own answer tells.
    scripts = [path for path in (compiler, _program(variables.get("CXX", "g++"), variables)) if path]
    versions = [_version(script, variables) for script in scripts if _is_script(script)]
    return digest(os.fsencode(repr(sorted(settings.items()))), sorted(map(_stamp, files)), versions)


def dependencies_fingerprint(texts: Iterable[str], ours: Sequence[Path]) -> str:
    """Of the sources and libraries at the paths that these commands or values spell out, such as a Kokkos.

    The folders that are `ours` have digests of their own.
    """
    named = {Path(os.path.realpath(path)) for text in texts for path in _ABSOLUTE_PATH.findall(text)}
    files = set()
    for place in named:
        if _NO_DEPENDENCY.fullmatch(str(place)) or any(map(place.is_relative_to, ours)):
            continue
        found = list(islice(_files_under(place, ours), _MOST_FILES)) or [place]
        if len(found) == _MOST_FILES:
            return uuid.uuid4().hex  # Too much to watch, so nothing is reused.
        files |= {path for path in found if _DEPENDENCY_FILE.search(path.name)}
    return digest(sorted(map(_stamp, files)))


def _programs(variables: Mapping[str, str]) -> set[Path]:
    """The host's compilers and build tools, with links resolved."""
    names = list(_HOST_TOOLS)
    for variable in _COMPILER_VARIABLES:
        names += variables.get(variable, "").split()  # As in CXX="ccache g++".
    for flags in _FLAG_VARIABLES:
        names += re.findall(r"(?:-ccbin|--compiler-bindir)[ =](\S+)", variables.get(flags, ""))
    programs = set()
    for name in names:
        # Every one on PATH, since the first may be ccache's link, which starts the next.
        for folder in variables["PATH"].split(":"):
            if found := shutil.which(name, path=folder):
                programs.add(Path(found).resolve())
    return programs


def _python_packages(variables: Mapping[str, str]) -> Iterator[Path]:
    """An extension is built against these, and a build's own environment is laid over them."""
    if python := _program("python", variables) or _program("python3", variables):
        prefix = Path(python).parent.parent
        for pattern in ("lib*/python3*/*-packages", "local/lib/python3*/*-packages"):
            for packages in prefix.glob(pattern):
                yield from (*packages.glob("*-info"), *packages.glob("*.pth"), *packages.glob("*.egg-link"))


def _program(name: str, variables: Mapping[str, str]) -> str | None:
    return shutil.which(name, path=variables["PATH"])


def _folders_in(variables: Mapping[str, str], names: re.Pattern[str]) -> set[Path]:
    folders = set()
    for name, value in variables.items():
        if names.fullmatch(name):
            # A relative entry lies in the project, whose files have a digest of their own.
            for entry in value.split(":"):
                if entry.startswith("/") and os.access(entry, os.R_OK | os.X_OK):
                    folders.add(Path(entry).resolve())
    return folders


def _files_under(tree: Path, without: Sequence[Path] = ()) -> Iterator[Path]:
    for parent, folders, names in os.walk(tree):
        folders[:] = [name for name in folders if name != "__pycache__" and not name.startswith(".")]
        if without:
            folders[:] = [name for name in folders if Path(parent, name) not in without]
        for name in names:
            yield Path(parent, name)


def _stamp(path: Path) -> tuple[bytes, int, int]:
    try:
        status = path.stat()
    except OSError:
        return bytes(path), -1, -1
    return bytes(path), status.st_size, status.st_mtime_ns


def _is_script(program: str) -> bool:
    try:
        with Path(program).open("rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False


def _version(program: str, variables: Mapping[str, str]) -> bytes:
    try:
        return subprocess.run(
            [program, "--version"],
            env=variables,
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
            check=False,
        ).stdout
    except (OSError, subprocess.TimeoutExpired):
        return b""
