import pytest

from workbench.build.diagnostics import read_diagnostics

FILES = ("CMakeLists.txt", "meson.build", "a.cu", "lib/b.cpp", "lib/b.h", "one/main.cu", "two/main.cu")


@pytest.fixture(scope="session")
def sources(tmp_path_factory):
    folder = tmp_path_factory.mktemp("workspace") / "src"
    for name in FILES:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("// A comment.\n#include <cub/cub.cuh>\n")
    return folder


@pytest.fixture(scope="session")
def read(sources):
    """Reads an output in which @SRC and @BUILD stand for the two folders."""
    build = sources.with_name("build")

    def read(output, failed=True, vendor="cuda", **options):
        output = output.replace("@SRC", str(sources)).replace("@BUILD", str(build))
        return read_diagnostics(output, sources=sources, build=build, vendor=vendor, failed=failed, **options)

    return read
