"""Code that something we cannot read may still need."""

import pytest

from workbench.branches.argument_lookup import is_open_to_lookup
from workbench.errors import Exit

HELPER = "static void dump(M m) {}\n"
BEFORE = "#include <{header}>\nstruct M {{}};\n{helper}void f(M m) {{\n  log(m);\n{branch}}}\n"
BRANCH = "#if CUDART_VERSION < 11000\n  dump(m);\n#endif\n"


@pytest.mark.parametrize(("header", "may_be_called"), [("ext/log.h", True), ("vector", False)])
def test_a_helper_on_an_own_type_may_be_a_foreign_templates_hook(checkout, cli, header, may_be_called):
    checkout.write("a.cu", BEFORE.format(header=header, helper=HELPER, branch=BRANCH))
    checkout.commit()
    assert not is_open_to_lookup(checkout.project(), "a.cu", "int count")

    assert cli("branches", "raise", "cuda>=12.2", "--write").returncode == 0
    assert (HELPER in checkout.read("a.cu")) == may_be_called
    checkout.write("a.cu", BEFORE.format(header=header, helper="", branch=""))
    assert (checkout.verify().exit_code != Exit.OK) == may_be_called


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_source_that_no_target_has_is_built_without_the_flag(checkout, is_listed):
    checkout.write(
        "CMakeLists.txt",
        f"""
        project(lib CXX)
        find_package(CUDAToolkit REQUIRED)
        add_library(lib a.cpp {"tools/x.cpp" if is_listed else ""})
        if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 11.0)
          target_compile_definitions(lib PRIVATE GENERIC)
        endif()
        """,
    )
    checkout.write("a.cpp", "#ifdef GENERIC\n#else\nint legacy;\n#endif\n")
    checkout.write("tools/x.cpp", "#ifdef GENERIC\n#else\nint legacy;\n#endif\n")

    assert ("tools/x.cpp" in checkout.prune().changes) == is_listed
