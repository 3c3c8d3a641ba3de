"""A local build must not pass on the headers of a toolkit that the host happens to have."""

import json
import os
import subprocess
from contextlib import nullcontext

import pytest

from workbench.errors import Unavailable
from workbench.matrix.model import Toolchain
from workbench.suites.commands.host_headers import listing_variables, require_own_headers


def toolkit(folder):
    (folder / "include").mkdir(parents=True)
    (folder / "include/cuda_runtime_api.h").write_text("int gone();\n")
    return folder / "include"


@pytest.mark.parametrize("flags", [["-I"], ["-isystem"], ["-MD", "-I"]])
@pytest.mark.parametrize("place", ["host", "cache/toolchain"])
def test_the_compilers_own_list_shows_whose_header_it_read(tmp_path, flags, place):
    (tmp_path / "a.c").write_text("#include <cuda_runtime_api.h>\n")
    command = ["gcc", "-c", "a.c", *flags, toolkit(tmp_path / place)]
    subprocess.run(command, cwd=tmp_path, env=os.environ | listing_variables(tmp_path), check=True)
    refusal = pytest.raises(Unavailable, match=r"host/include/cuda_runtime_api\.h, which is this host's")

    with refusal if place == "host" else nullcontext():
        require_own_headers(
            Toolchain("cuda", "12.9"), [bytes(tmp_path / "a.d")], tmp_path, tmp_path / "cache"
        )


@pytest.mark.toolchain
def test_a_silent_build_on_the_hosts_headers_has_no_verdict(cli, tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "a.cpp").write_text("#include <cuda_runtime_api.h>\nint f() { return gone(); }\n")
    (project / "workbench.toml").write_text(
        '[[matrix]]\ncuda = ["12.9"]\ndevice = "none"\nsuite = ["mine"]\n'
        f'[suite.mine]\nbuild = "g++ -c a.cpp -I{toolkit(tmp_path / "host")}"\n'
    )
    done = cli("run", "--runtime", "local", "--format", "json", cwd=project)

    assert done.returncode == 3
    assert "which is this host's" in json.loads(done.stdout)["cells"][0]["cause"]
