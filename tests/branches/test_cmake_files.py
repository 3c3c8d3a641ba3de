"""CMake across files: an old branch goes only where the version variable is sure to be set."""

import pytest

from workbench.branches.prune import prune

FIND = "find_package(CUDAToolkit REQUIRED)\n"
GUARD = "if(CUDAToolkit_VERSION VERSION_LESS 11.6)\n  old()\nendif()\n"
COPY = "set(MINE ${CUDAToolkit_VERSION})\n"
OWN_GUARD = GUARD.replace("CUDAToolkit_VERSION", "MINE")
ON_GPU = f"if(GPU)\n{FIND}endif()\n"
OPTIONAL = f'option(GPU "" OFF)\n{ON_GPU}'


def pruned(checkout, top, others=None, simplify=False):
    for name, text in {"CMakeLists.txt": top, **(others or {})}.items():
        checkout.write(name, text)
    return {path: new.decode() for path, (_, new) in prune(checkout.project(), simplify).changes.items()}


@pytest.mark.parametrize(
    ("top", "others"),
    [
        (f"{FIND}include(gpu)\n", {"cmake/gpu.cmake": GUARD}),
        (f"{FIND}add_subdirectory(src)\n", {"src/CMakeLists.txt": GUARD}),
        (f"include(cmake/find.cmake)\n{GUARD}", {"cmake/find.cmake": FIND}),
        (f"function(f)\n{GUARD}endfunction()\n{FIND}f()\n", {}),
        (f"macro(m)\n{FIND}endmacro()\nm()\n{GUARD}", {}),
        (f"find_package(CUDAToolkit)\nif(CUDAToolkit_FOUND)\n{GUARD}endif()\n", {}),
        (f"if(NOT CUDAToolkit_FOUND)\nmessage(FATAL_ERROR no)\nendif()\n{GUARD}", {}),
        (f"{OPTIONAL}if(GPU AND TESTS)\n{GUARD}endif()\n", {}),
        (f"{FIND}{COPY}include(a)\n", {"a.cmake": OWN_GUARD}),
        (FIND + GUARD.replace("(CUDA", "(FAST AND CUDA"), {}),
        (FIND + GUARD.replace("VERSION_LESS", "LESS"), {}),
    ],
)
def test_the_variable_is_sure_to_be_set(checkout, top, others):
    (text,) = pruned(checkout, top, others).values()
    assert "old()" not in text


@pytest.mark.parametrize(
    ("top", "others"),
    [
        (f"include(gpu)\n{FIND}include(gpu)\n", {"gpu.cmake": GUARD}),
        (f"foreach(part gpu)\ninclude(${{part}})\nendforeach()\n{FIND}include(gpu)\n", {"gpu.cmake": GUARD}),
        (f"{FIND}include(gpu)\ninstall(FILES gpu.cmake DESTINATION lib)\n", {"gpu.cmake": GUARD}),
        (f"{FIND}add_subdirectory(src)\n", {"src/CMakeLists.txt": f"project(part)\n{GUARD}"}),
        (f"add_subdirectory(src)\n{GUARD}", {"src/CMakeLists.txt": FIND}),
        (f"include(find)\n{GUARD}", {"find.cmake": f"if(CPU)\nreturn()\nendif()\n{FIND}"}),
        (f"include(find OPTIONAL)\n{GUARD}", {"find.cmake": FIND}),
        (f"function(f)\n{GUARD}endfunction()\nf()\n{FIND}f()\n", {}),
        (f"function(f)\n{FIND}endfunction()\nf()\n{GUARD}", {}),
        (f"foreach(a ${{list}})\n{FIND}endforeach()\n{GUARD}", {}),
        (OPTIONAL + GUARD, {}),
        (f"{ON_GPU}check(GPU)\nif(GPU)\n{GUARD}endif()\n", {}),
        (f"{OPTIONAL}if(GPU OR TESTS)\n{GUARD}endif()\n", {}),
        (f"{OPTIONAL}include(a)\nif(GPU)\n{GUARD}endif()\n", {"a.cmake": "set(GPU ON)\n"}),
        (f'{ON_GPU}option(GPU "" ON)\nif(GPU)\n{GUARD}endif()\n', {}),
        (f"set(CUDAToolkit_FOUND ON)\nif(CUDAToolkit_FOUND)\n{GUARD}endif()\n", {}),
        (f"{OPTIONAL}function(f GPU)\nif(GPU)\n{GUARD}endif()\nendfunction()\nf(ON)\n", {}),
        (f"{OPTIONAL}foreach(o GPU MPI)\nset(${{o}} ON)\nendforeach()\nif(GPU)\n{GUARD}endif()\n", {}),
        (f"{OPTIONAL}set(G${{rest}} ON)\nif(GPU)\n{GUARD}endif()\n", {}),
        (COPY + FIND + OWN_GUARD, {}),
        (f"{FIND}{COPY}include(a)\n{OWN_GUARD}", {"a.cmake": "set(MINE 9.0)\n"}),
        (f"{FIND}{COPY}string(STRIP 9.0 MINE)\n{OWN_GUARD}", {}),
        # As real numbers, 12.10 is less than 12.2.
        (FIND + GUARD.replace("VERSION_LESS 11.6", "LESS 11.10"), {}),
    ],
)
def test_the_variable_may_hold_something_else(checkout, top, others):
    assert pruned(checkout, top, others) == {}


def test_a_condition_loses_only_the_operand_that_is_settled(checkout):
    test = "FAST AND NOT CUDAToolkit_VERSION VERSION_LESS 11.6"
    live = "if(FAST AND CUDAToolkit_VERSION VERSION_LESS 12.6)\nendif()\n"
    changed = pruned(checkout, f"{FIND}if({test})\n  a()\nendif({test})\n{live}", simplify=True)
    assert changed == {"CMakeLists.txt": f"{FIND}if(FAST)\n  a()\nendif()\n{live}"}
