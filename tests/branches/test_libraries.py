"""CCCL and libsycl, which follow the toolkit; libraries with a floor; a platform of the project."""

import random
from itertools import product

import pytest

from workbench.branches.configurations import LAST, Versions
from workbench.branches.version_macros import weighted
from workbench.errors import UsageError

ONEAPI = ("cuda=none", "oneapi>=2023.1")
MAGMA = """
[branches.libraries.magma]
headers = ["magma_v2.h"]
macros = { MAGMA_VERSION_MAJOR = "major", MAGMA_VERSION = "major*10000 + 100*minor + patch" }
"""


def guarded(header, condition):
    return f"#include <{header}>\n#if {condition}\nint yes;\n#else\nint no;\n#endif\n"


@pytest.mark.parametrize(
    ("header", "condition", "support", "verdict"),
    [
        ("cub/cub.cuh", "CUB_VERSION < 101300", ["cuda>=11.5"], "always-false"),
        ("cub/cub.cuh", "CUB_VERSION < 101300", ["cuda>=11.4"], "live"),
        ("thrust/sort.h", "THRUST_VERSION >= 200200", ["cuda>=12.3"], "always-true"),
        ("thrust/sort.h", "THRUST_VERSION >= 200200", ["cuda>=12.2"], "live"),
        ("thrust/sort.h", "THRUST_VERSION >= 200200", ["cuda>=12.3", "rocm>=6.0"], "live"),
        ("thrust/sort.h", "THRUST_VERSION >= 20200", [], "suspicious"),
        ("cuda/version", "defined(CCCL_VERSION)", ["cuda>=12.4"], "always-true"),
        ("cuda/version", "defined(CCCL_VERSION)", ["cuda>=12.3"], "live"),
        ("cuda/version", "CCCL_MAJOR_VERSION >= 3", ["cccl>=3.0"], "always-true"),
        ("stdio.h", "THRUST_VERSION >= 100900", [], "unknown"),
        ("sycl/sycl.hpp", "__LIBSYCL_MAJOR_VERSION >= 6", ONEAPI, "always-true"),
        ("sycl/sycl.hpp", "__LIBSYCL_MAJOR_VERSION >= 7", ONEAPI, "live"),
        ("cudnn.h", "CUDNN_VERSION >= 8900", [], "unknown"),
        ("cudnn.h", "CUDNN_VERSION >= 8900", ["cudnn>=8.9"], "always-true"),
        ("cudnn.h", "CUDNN_VERSION >= 8900", ["cudnn>=8.8"], "live"),
        ("cudnn.h", "CUDNN_VERSION >= 90100", ["cudnn>=9.0"], "live"),
        ("cudnn.h", "CUDNN_VERSION >= 90100", ["cudnn>9.0.99"], "always-true"),
        ("cudnn.h", "CUDNN_VERSION >= 90000", ["cudnn>=8.0,<9"], "always-false"),
        ("cudnn.h", "CUDNN_VERSION >= 9100", ["cudnn>=9.0"], "suspicious"),
        ("nccl.h", "NCCL_VERSION_CODE >= 2800", ["nccl>=2.9"], "always-true"),
        ("nccl.h", "NCCL_VERSION_CODE >= NCCL_VERSION(2, 10, 0)", ["nccl>=2.8"], "live"),
        ("nccl.h", "NCCL_VERSION_CODE >= NCCL_VERSION(2, 10, 0)", ["nccl>=2.10"], "always-true"),
        ("nccl.h", "NCCL_MAJOR > 2 || (NCCL_MAJOR == 2 && NCCL_MINOR >= 10)", ["nccl>=2.10"], "always-true"),
        ("nccl.h", "NCCL_MINOR >= 10", ["nccl>=2.10"], "live"),
    ],
)
def test_verdicts(checkout, header, condition, support, verdict):
    checkout.write("a.cu", guarded(header, condition))
    assert checkout.verdicts(*support) == [verdict]


@pytest.mark.parametrize(
    ("path", "text"), [("deps/thrust/version.h", "\n"), ("get.cmake", "rapids_cpm_cccl()\n")]
)
def test_a_project_may_bring_its_own_cccl(checkout, path, text):
    checkout.write("a.cu", guarded("cub/cub.cuh", "CUB_VERSION < 101300"))
    checkout.write(path, text)
    (guard,) = checkout.scan().guards
    assert guard.verdict == "unknown"
    assert guard.why.startswith(f"{path} may bring another CCCL")


def test_a_librarys_old_branches_are_pruned_and_proved(checkout):
    checkout.configure(MAGMA)
    checkout.write("a.cu", guarded("cudnn.h", "CUDNN_VERSION >= 8900"))
    checkout.write("b.cpp", guarded("magma_v2.h", "defined(MAGMA_VERSION) && MAGMA_VERSION >= 20700"))
    checkout.write("c.cpp", guarded("stdio.h", "defined(MAGMA_VERSION) && MAGMA_VERSION_MAJOR >= 2"))
    assert "add libraries.magma" in checkout.scan().guards[1].why
    assert set(checkout.prune("cudnn>=9.0", "magma>=2.7").changes) == {"a.cu", "b.cpp"}
    assert checkout.read("b.cpp") == "#include <magma_v2.h>\nint yes;\n"
    lower = checkout.verify("cudnn>=8.8", "magma>=2.6")
    assert {(hunk.file, hunk.verdict) for hunk in lower.hunks if hunk.verdict != "equivalent"} == {
        ("a.cu", "changed"),
        ("b.cpp", "changed"),
    }


@pytest.mark.parametrize(
    ("branches", "support", "complaint"),
    [
        ("", "cudnn>=90100", "with dots"),
        ("", "nccl>=3,<2", "holds no release"),
        ("", "magma>=2.7", "write it like"),
        (MAGMA.replace("100*minor", "minor<<8"), "magma>=2.7", "write it like"),
        ('only = { "*" = ["cude"] }', "cuda>=12", "names the platform 'cude'"),
    ],
)
def test_mistakes_are_refused(checkout, branches, support, complaint):
    checkout.configure(branches)
    with pytest.raises(UsageError, match=complaint):
        checkout.scan(support)


def test_an_encoding_bounds_every_version_in_its_range():
    generator = random.Random(14)
    versions = list(product(range(4), (0, 1, 2, 98, LAST), (0, 1, 7, LAST)))
    for _ in range(300):
        weights = [generator.choice((0, 1, 10, 100, 1000)) for _ in range(3)]
        first, last = sorted(generator.choices(versions, k=2))
        low, high = weighted(*weights)(Versions(first, last))
        for version in versions:
            value = sum(part * weight for part, weight in zip(version, weights, strict=True))
            assert not first <= version <= last or low <= value <= high


MUSA = """
#if defined(USE_MUSA)
#include <musa_runtime.h>
#else
#include <cuda_runtime.h>
#endif
#if CUDART_VERSION < 11070
int fallback;
#endif
"""


@pytest.mark.parametrize(
    ("promise", "only", "verdict"),
    [
        ("any", '"cuda", "musa"', "live"),
        ("any", '"cuda"', "always-false"),
        ("none", '"cuda", "musa"', "always-false"),
    ],
)
def test_a_declared_platform_is_no_longer_a_doubt(checkout, promise, only, verdict):
    checkout.write("a.cu", MUSA)
    assert checkout.verdicts() == ["unknown"]
    facts = f'[branches]\ndefine_on.musa.USE_MUSA = "1"\nonly."a.cu" = [{only}]\n'
    checkout.write(
        "workbench.toml",
        checkout.read("workbench.toml").replace("[branches]", f'platforms.musa = "{promise}"\n{facts}'),
    )
    assert checkout.verdicts() == [verdict]
    assert bool(checkout.prune().changes) == (verdict != "live")


def test_declaring_one_platform_says_nothing_of_another(checkout):
    checkout.write("a.cu", MUSA)
    checkout.write(
        "workbench.toml", checkout.read("workbench.toml").replace("[branches]", 'platforms.maca = "none"')
    )
    assert checkout.verdicts() == ["unknown"]
