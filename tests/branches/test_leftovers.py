"""Whatever tests or names a dropped release is listed, and little else."""

from tests.branches.test_raise import raised

# A line that ends in `<<` must be listed, and no other.
FILES = {
    "a.cu": """
        int version;
        cudaRuntimeGetVersion(&version);
        if (version < 11020) slow(); <<
        if (version < 12060) slower();
        if (CUDART_VERSION >= 12040) fast(); <<
        if (11080 > CUDART_VERSION) slow(); <<
        if (LIB_CUDA_VERSION_GE(11, 2, 0)) fast(); <<
        if (CUDA_HELPERS_MAJOR >= 2) fast(); <<
        if (properties.major < 8 || cudaVerbosity < 11) slow();
        // Works around a bug in CUDA 11.3. <<
        // cuSPARSE has had this since 11.2. <<
        // Works around a bug in CUDA 12.6, and in GCC 11.2.
        cublasGetVersion(handle, &number);
        if (major_version < 12) slow(); <<
        """,
    "setup.py": """
        said = run(["nvcc", "-V"])
        toolkit = Version(said.split("release")[1])
        if toolkit < Version("11.8"): # <<
            pass
        if toolkit >= Version("12.8"):
            pass
        requires = ["nvidia-cublas-cu11"] # <<
        requires = ["nvidia-cublas-cu12", "numpy>=1.2"]
        """,
    "test_a.py": """
        @pytest.mark.skipif(get_cuda_version() < (11, 4), reason="old") # <<
        def test(): pass
        KERNEL = '''
        #if __CUDACC_VER_MAJOR__ < 11 <<
        #endif
        '''
        """,
    "Makefile": """
        ifeq ($(CUDA_VERSION),11.0) <<
        FLAGS += -gencode arch=compute_35,code=sm_35 <<
        FLAGS += -gencode arch=compute_80,code=sm_80
        endif
        """,
    "ci/build.sh": """
        if [ "$CUDA_MAJOR" -lt 12 ]; then slow; fi <<
        module load cuda/118 <<
        CUDA_VERSION=12.8
        cmake -DCMAKE_CUDA_COMPILER_VERSION=11.8 <<
        """,
    ".github/workflows/ci.yml": """
        cuda: ["11.8", "12.6"] <<
        cuda: ["12.4", "12.6"]
        packages: [cuda-version>=12.4]
        """,
    "CHANGELOG.md": "Added support for CUDA 11.0.\n",
    "third_party/a.h": "// CUDA 11.0\n",
}


def test_each_kind_of_mention(checkout):
    expected = [
        (name, number)
        for name, text in sorted(FILES.items())
        for number, line in enumerate(text.lstrip("\n").splitlines(), 1)
        if line.endswith("<<")
    ]
    _, left = raised(checkout, {name: text.replace(" <<", "") for name, text in FILES.items()})
    assert [(leftover.file, leftover.line) for leftover in left] == expected


def test_a_guard_that_stays_has_the_scans_reason(checkout):
    _, (leftover,) = raised(checkout, {"a.cpp": "#if CUDA_VERSION < 11000\na;\n#endif\n"})
    assert "cuda.h is not known to be included" in leftover.why


def test_scan_lists_the_guards_on_a_version_that_a_script_reads_from_nvcc(checkout):
    checkout.write("setup.py", FILES["setup.py"])
    assert [(guard.line, guard.verdict) for guard in checkout.scan().guards] == [
        (3, "unknown"),
        (5, "unknown"),
    ]


def test_the_tests_of_a_switch_are_listed_with_the_guard_that_sets_it(checkout):
    files = {"a.h": "#if CUDA_VERSION < 11000\n#define SLOW\n#endif\n", "b.cpp": "a;\n#ifdef SLOW\n#endif\n"}
    assert [(one.file, one.line) for one in raised(checkout, files)[1]] == [("a.h", 1), ("b.cpp", 2)]
