import itertools

import pytest

from workbench.errors import Unavailable, UsageError
from workbench.matrix.cells import check_supported, choose, expand, resolve
from workbench.matrix.pairwise import reduce_pairwise
from workbench.matrix.support import Support

MATRIX = """
[[matrix]]
cuda = ["11.8", "12.9"]
suite = ["sparse", "cupy"]
[[matrix]]
cuda = ["12.9"]
gcc = ["12", "14"]
arch = ["sm_80", "sm_90"]
device = "none"
exclude = ["*-gcc12-sm_90"]
[[matrix]]
name = "cpu"
oneapi = ["2025.3"]
device = "cpu"
tags = ["nightly"]
"""


def ids(cells):
    return [cell.id for cell in cells]


def test_a_row_is_a_product_and_rows_add_up(config):
    assert ids(expand(config(MATRIX))) == [
        *("cuda-11.8/sparse", "cuda-11.8/cupy", "cuda-12.9/sparse", "cuda-12.9/cupy"),
        *("cuda-12.9-gcc12-sm_80/sparse", "cuda-12.9-gcc14-sm_80/sparse", "cuda-12.9-gcc14-sm_90/sparse"),
        "oneapi-2025.3-cpu/sparse",
    ]


def test_selection(config):
    project = config(MATRIX)
    assert ids(choose(project, ["cuda-12.9"])) == ["cuda-12.9/sparse", "cuda-12.9/cupy"]
    assert ids(choose(project, ["*/cupy"])) == ["cuda-11.8/cupy", "cuda-12.9/cupy"]
    assert ids(choose(project, tags=["nightly"])) == ["oneapi-2025.3-cpu/sparse"]
    assert ids(choose(project, ["cuda-12.4/sparse"])) == ["cuda-12.4/sparse"]


@pytest.mark.parametrize(
    ("patterns", "tags"), [(["cuda-12.9", "cuda-12.4"], []), ([], ["nightly", "nihgtly"])]
)
def test_one_mistyped_name_among_good_ones_is_no_verdict(config, patterns, tags):
    with pytest.raises(Unavailable):
        choose(config(MATRIX), patterns, tags)


def test_a_toolchain_outside_the_matrix_follows_its_vendors_row(config):
    project = config(MATRIX)
    assert ids(resolve(project, "cuda-13.0")) == ["cuda-13.0/sparse", "cuda-13.0/cupy"]
    assert [cell.device for cell in resolve(project, "oneapi-2025.2")] == ["cpu"]


@pytest.mark.parametrize(
    ("row", "words"),
    [
        ('cuda = ["11.9"]', ["never released", "11.8"]),
        ('cuda = ["12.6.1"]', ["patch", "12.6 or 12.6.3"]),
        ('cuda = ["10.2"]', ["11.7", "image"]),
        ('cuda = ["99.0"]', ["[[release]]"]),
        ('cuda = ["12.4"]\ngcc = ["14"]', ["too new", "gcc 13", "cuda 12.8"]),
        ('cuda = ["13.0"]\narch = ["sm_70"]', ["sm_75", "12.9"]),
        ('rocm = ["5.2"]\narch = ["gfx942"]', ["gfx942"]),
        ('cuda = ["12.9"]\narch = ["90"]', ["sm_90"]),
        ('cuda = ["12.9"]\ncusparse = ["11.7.5"]', ["cuSPARSE 11.7.5", "12.0"]),
        ('cuda = ["13.0"]\nhip = ["5.7"]', ["hip-5.7-cuda-12.4"]),
        ('cuda = ["system"]\ngcc = ["12"]', ["ready-made"]),
        ('cuda = ["12.9"]\ndevice = "cpu"', ["CPU"]),
        ('cuda = ["12.9"]\nsuite = ["mine"]', ["[suite.mine]"]),
        ('oneapi = ["2025.3"]\nsuite = ["cupy"]', ["CuPy"]),
        ('cuda = ["12.8", "12.9"]\nimage = "a"', ["one release"]),
        ('device = "cpu"', ["needs a release"]),
    ],
)
def test_an_impossible_row_names_the_nearest_valid_one(config, row, words):
    with pytest.raises(UsageError) as refusal:
        expand(config(f"[[matrix]]\n{row}"))
    assert all(word in str(refusal.value) for word in ["matrix[0]", *words]), refusal.value


def test_two_cells_with_one_id_are_refused(config):
    with pytest.raises(UsageError, match="`name`"):
        expand(config('[[matrix]]\ncuda = ["12.9"]\n' * 2))


def test_a_user_can_add_a_release(config):
    text = (
        '[[release]]\nvendor = "cuda"\nversion = "99.0"\nimage = "team/cuda:99"\n[[matrix]]\ncuda = ["99.0"]'
    )
    assert [cell.toolchain.image for cell in expand(config(text))] == ["team/cuda:99"]


def test_a_row_outside_the_promise_is_refused(config):
    cells = expand(config(MATRIX))
    check_supported(cells, Support(cuda=">=11.8"))
    for support in (Support(cuda=">=12.0"), Support(oneapi="none")):
        with pytest.raises(UsageError, match="outside"):
            check_supported(cells, support)


def test_pairwise_keeps_every_pair_and_each_vendors_ends(config):
    cells = expand(
        config("""
        [[matrix]]
        cuda = ["12.4", "12.6", "12.8", "12.9"]
        gcc = ["11", "12", "13"]
        arch = ["sm_75", "sm_80", "sm_90"]
        suite = ["sparse", "cupy"]
        [[matrix]]
        rocm = ["5.2", "6.4"]
        """)
    )

    def pairs(some):
        values = ((each.toolchain.version, each.toolchain.gcc, each.arch, each.suite) for each in some)
        return {pair for each in values for pair in itertools.combinations(enumerate(each), 2)}

    fewer = reduce_pairwise(cells)
    assert pairs(fewer) == pairs(cells)
    assert len(fewer) < len(cells) / 4
    assert {"12.4", "12.9", "5.2", "6.4"} <= {cell.toolchain.version for cell in fewer}
