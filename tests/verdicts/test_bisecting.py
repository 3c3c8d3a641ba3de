"""`bisect` on builds and kernels. Each release's build is told what to do by its row."""

import pytest

from workbench.results.kernels import Inventory, Kernel, KernelFigures

RELEASES = ("12.4", "12.5", "12.6", "12.8", "12.9")
UNDEFINED = "echo 'a.cu(1): error: identifier \"x\" is undefined'; false"
OTHER = "echo 'a.cu(1): error: expected a declaration'; false"


@pytest.fixture
def bisect(project, monkeypatch):
    """A step that is a number stands for a build whose one kernel takes that many registers."""

    def inventory(files, root, store):
        release, registers = (root / "build" / "made").read_text().split()
        figures = KernelFigures(registers=int(registers), stack_bytes=0, shared_bytes=0, code_bytes=8)
        kernel = Kernel(name="k", arch="sm_80", figures=figures, digest=registers)
        return Inventory(kernels=(kernel,), producers=(("nvcc", release),))

    monkeypatch.setattr("workbench.execution.stages.inventory_of", inventory)

    def run(*steps):
        lines = [f"{release}) {script(step)};;" for release, step in zip(RELEASES, steps, strict=True)]
        build = f"case $WORKBENCH_VERSION in {' '.join(lines)} esac"
        project.configure([project.row(release, device="none") for release in RELEASES], build=build)
        done = project.workbench("bisect", "cuda-12.4", "cuda-12.9")
        found = done.json["cases"] if done.out else []
        return done.code, [(one["change"], one["first_changed"], list(one["untested"])) for one in found]

    return run


def script(step):
    return f"echo $WORKBENCH_VERSION {step} > $BUILD/made" if isinstance(step, int) else step


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ((8, 8, 8, UNDEFINED, UNDEFINED), (0, [("broken", "cuda-12.8", [])])),
        ((UNDEFINED, 8, 8, 8, 8), (0, [("fixed", "cuda-12.5", [])])),
        ((8, 8, OTHER, UNDEFINED, UNDEFINED), (0, [("broken", "cuda-12.8", ["cuda-12.6"])])),
        ((8, 8, 9, 9, 9), (0, [("worse", "cuda-12.6", [])])),
        ((8, 8, UNDEFINED, 9, 9), (0, [("worse", "cuda-12.8", ["cuda-12.6"])])),
        ((8, 8, 8, 8, 8), (3, [])),
        ((UNDEFINED,) * 5, (3, [])),
    ],
)
def test_it_finds_the_release(bisect, steps, expected):
    assert bisect(*steps) == expected


def test_a_difference_between_the_rows_is_not_blamed_on_a_release(project, bisect):
    rows = [project.row(release, device="none", env={"STEP": script(8)}) for release in ("12.8", "12.9")]
    rows[1]["env"] = {"STEP": UNDEFINED}
    project.configure(rows, build='eval "$STEP"')
    [found] = project.workbench("bisect", "cuda-12.8", "cuda-12.9").json["cases"]
    assert (found["last_unchanged"], found["first_changed"]) == ("cuda-12.9-on-the-older-row", "cuda-12.9")
