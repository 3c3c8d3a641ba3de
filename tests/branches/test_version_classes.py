"""Python's ways to compare versions disagree. The real classes say what each release does."""

import sys
from itertools import product
from types import SimpleNamespace

import pytest

from workbench.errors import Exit

RELEASES = ["12.0", "12.1", "12.2", "12.9", "13.0", "14.0"]
PACKAGING = "from packaging.version import Version\n"
LOOSE = "from distutils.version import LooseVersion\n"
CUDA = "torch.version.cuda"
FORMS = [
    (PACKAGING, f"Version({CUDA})", "Version('{}')"),
    (LOOSE, f"LooseVersion({CUDA})", "LooseVersion('{}')"),
    (LOOSE, f"LooseVersion({CUDA})", "'{}'"),
    ("from distutils.version import LooseVersion as Version\n", f"Version({CUDA})", "Version('{}')"),
    ("", f"tuple(map(int, {CUDA}.split('.')))", "({},)"),
]


def script(start, condition):
    return f"{start}if {condition}:\n    taken = True\nelse:\n    taken = False\n"


def outcomes(text):
    found = []
    for release in RELEASES:
        names = {"torch": SimpleNamespace(version=SimpleNamespace(cuda=release))}
        exec(text, names)
        found.append(names["taken"])
    return found


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(("start", "version", "constant"), FORMS)
def test_prune_and_verify_agree_with_python(checkout, start, version, constant):
    if "distutils" in start and sys.version_info >= (3, 12):
        pytest.importorskip("setuptools", reason="it brings distutils")
    scripts = {}
    for index, (relation, number) in enumerate(
        product([">=", ">", "=="], ["12", "12.0", "12.0.0", "12.0.1", "11.8.0"])
    ):
        literal = constant.format(number.replace(".", ", ") if constant[0] == "(" else number)
        scripts[f"{index}.py"] = script(start, f"{version} {relation} {literal}")
    for name, text in scripts.items():
        checkout.write(name, text)
    settled = {name for name, text in scripts.items() if len(set(outcomes(text))) == 1}
    pruned = checkout.prune().changes
    assert pruned and pruned.keys() <= settled
    for name, text in scripts.items():
        assert outcomes(checkout.read(name)) == outcomes(text)
        checkout.write(name, f"{start}taken = True\n")
    refused = {hunk.file for hunk in checkout.verify().hunks if hunk.verdict == "changed"}
    assert refused == {name for name, text in scripts.items() if not all(outcomes(text))}


@pytest.mark.parametrize(
    ("start", "condition"),
    [
        (PACKAGING, f"Version({CUDA}) >= '11.0'"),
        ("from semver import Version\n", f"Version({CUDA}) >= Version('11.0')"),
        ("from mylib import *\n", f"parse({CUDA}) >= parse('11.0')"),
        ("def parse(text):\n    return text[-1]\n", f"parse({CUDA}) >= parse('11.0')"),
        (f"{PACKAGING}Version = str\n", f"Version({CUDA}) >= Version('9.0')"),
        (PACKAGING + LOOSE, f"Version({CUDA}) >= LooseVersion('11.0')"),
        (
            f"try:\n    {PACKAGING}except ImportError:\n    {LOOSE.strip()} as Version\n",
            f"Version({CUDA}) >= Version('12.0.0')",
        ),
        ("", f"{CUDA} >= '9.0'"),
        ("", f"{CUDA}.split('.') >= ['9', '0']"),
        ("from mylib import _get_torch_cuda_version\n", "_get_torch_cuda_version() >= (11, 0)"),
        ("from mylib import runtime\n", "runtime.runtimeGetVersion() >= 11000"),
        ("import jittor as torch\n", f"float({CUDA}) >= 11.0"),
    ],
)
def test_what_only_looks_true_is_neither_pruned_nor_proved(checkout, start, condition):
    checkout.write("a.py", script(start, condition))
    assert checkout.prune().changes == {}
    checkout.write("a.py", f"{start}taken = True\n")
    assert checkout.verify().exit_code in (Exit.BAD, Exit.NO_VERDICT)


@pytest.mark.parametrize(
    ("start", "parse"),
    [
        ("from pkg_resources import parse_version\n", "parse_version"),
        ("from packaging import version as v\n", "v.parse"),
        ("import packaging.version\n", "packaging.version.Version"),
        ("from torch.torch_version import TorchVersion\n", "TorchVersion"),
    ],
)
def test_other_names_of_packagings_version(checkout, start, parse):
    checkout.write("a.py", script(start, f"{parse}({CUDA}) >= {parse}('12.0.0')"))
    checkout.prune()
    assert checkout.read("a.py") == f"{start}taken = True\n"


@pytest.mark.parametrize(
    ("name", "start", "guard"),
    [
        ("a.py", "", "if driver.get_build_version() == 60241133:\n    a\n"),
        ("a.py", "", "if (6, 2, 41000) < _get_torch_rocm_version() < (6, 2, 42000):\n    a\n"),
        ("a.py", "", "if torch.version.hip and Version(torch.version.hip) == Version('6.2.41133'):\n    a\n"),
        ("a.py", "", f"if {CUDA} and int({CUDA}.split('.')[0]) == 17:\n    a\n"),
        (
            "CMakeLists.txt",
            "find_package(CUDAToolkit REQUIRED)\n",
            "if(CUDAToolkit_VERSION VERSION_EQUAL 12.4.131)\n  a()\nendif()\n",
        ),
    ],
)
def test_a_branch_for_one_build_or_release_is_live(checkout, name, start, guard):
    checkout.write(name, start + guard)
    assert checkout.prune("rocm>=6.0").changes == {}
    checkout.write(name, start)
    assert checkout.verify("rocm>=6.0").exit_code == Exit.BAD
