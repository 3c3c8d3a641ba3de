import pytest

HEADER = "#include <cuda.h>\n"
GUARD = ("#if CUDA_VERSION >= 11000\nrecent();\n#else\nlegacy();\n#endif\n", "recent();\n")
RUNTIME_GUARD = (GUARD[0].replace("CUDA_", "CUDART_"), GUARD[1])
NVCC_GUARD = (GUARD[0].replace("CUDA_VERSION >= 11000", "__CUDACC_VER_MAJOR__ >= 11"), GUARD[1])
AS_CXX = "set(FILES a.cu)\nset_source_files_properties(${FILES} PROPERTIES LANGUAGE CXX)\n"
TWIN_HEADERS = {
    "lib/top.h": '#include "inner.h"\n',
    "lib/inner.h": HEADER,
    "port/top.h": '#include "inner.h"\n',
    "port/inner.h": "//\n",
}


def script(start, condition):
    return "a.py", start, (f"if {condition}:\n    legacy()\nrecent()\n", "recent()\n"), {}


@pytest.mark.parametrize(
    ("name", "start", "guard", "others"),
    [
        ("a.cpp", f"{{% if gpu %}}\n{HEADER}{{% endif %}}\n", GUARD, {}),
        ("a.cpp", f"#define __cuda_cuda_h__\n{HEADER}", GUARD, {}),
        ("src/a.cpp", HEADER, GUARD, {"include/cuda.h": "void ours();\n"}),
        ("real/a.h", '#include "setup.h"\n', GUARD, {"real/setup.h": HEADER, "other/setup.h": "//\n"}),
        (
            "a.cpp",
            '#include "a.h"\n',
            GUARD,
            {"a.h": f"#ifndef PLAIN\n#define PLAIN\n{HEADER}#endif\n", "Makefile": "FLAGS = -DPLAIN\n"},
        ),
        ("a.cu", "", RUNTIME_GUARD, {"Makefile": "a.o: a.cu\n\tg++ -x c++ -c a.cu\n"}),
        ("a.cu", "", RUNTIME_GUARD, {"CMakeLists.txt": AS_CXX}),
        ("a.cu", "", NVCC_GUARD, {"Makefile": "a.o: a.cu\n\tclang++ --cuda-gpu-arch=sm_80 -c a.cu\n"}),
        ("lib/src/a.cpp", '#include "top.h"\n', GUARD, TWIN_HEADERS),
        ("a.cpp", f"%:if GPU\n{HEADER}%:endif\n", GUARD, {}),
        script("torch.version.cuda = '10.2'\n", "float(torch.version.cuda) < 11"),
        script("TEST_WITH_ROCM = True\n", "TEST_WITH_ROCM"),
        script("from mylib import runtime\n", "runtime.is_hip"),
        script("", "cusparse.get_build_version() != cusparse.getVersion()"),
        script("def _get_torch_cuda_version():\n    return 0, 0\n", "_get_torch_cuda_version() < (11, 0)"),
        script("CUPY_CUDA_VERSION = setting()\n", "CUPY_CUDA_VERSION < 11000"),
        script("", "other.runtimeGetVersion() < 11000"),
    ],
)
def test_a_guard_that_only_looks_dead_is_neither_pruned_nor_proved(checkout, name, start, guard, others):
    for path, text in {name: start + guard[0], **others}.items():
        checkout.write(path, text)
    if "other/setup.h" in others:
        (checkout.root / "other/a.h").symlink_to("../real/a.h")
    assert checkout.prune().changes == {}
    checkout.write(name, start + guard[1])
    assert checkout.verify().exit_code != 0
