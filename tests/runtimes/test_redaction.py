"""Passwords and tokens reach the server, and nothing that is kept or shown."""

import os

import pytest

from tests.runtimes.mirror import basic, files_holding
from workbench.errors import Unavailable, UsageError
from workbench.runtimes.redaction import redact_stream

TOOLCHAIN = "cuda-12.9-cusparse12.3"


def assert_nothing_holds(folder, login):
    assert not files_holding(folder, b"s3cret")
    assert not files_holding(folder, basic(login).split()[1].encode())


@pytest.mark.parametrize(
    ("written", "login"), [("user:s3cret%2F%40", "user:s3cret/@"), ("s3cret", "s3cret:")]
)
def test_mirrors_that_demand_a_login_work_and_it_is_not_stored(
    project, mirror, tmp_path, monkeypatch, written, login
):
    mirror.login = login
    url = mirror.url.replace("user:s3cret", written)
    monkeypatch.setenv("WORKBENCH_CONDA_MIRROR", f"{url}/conda")
    monkeypatch.delenv("WORKBENCH_PYPI_MIRROR")
    monkeypatch.setenv("PIP_INDEX_URL", f"{url}/simple")
    assert project.sh(project.prepare(TOOLCHAIN), "nvcc").startswith("nvcc from")
    assert_nothing_holds(tmp_path, login)


@pytest.mark.parametrize("refusing", ["CONDA", "PYPI"])
def test_a_refused_login_is_not_shown(project, mirror, tmp_path, monkeypatch, refusing):
    mirror.login = "user:s3cret"
    name = f"WORKBENCH_{refusing}_MIRROR"
    monkeypatch.setenv(name, os.environ[name].replace("s3cret", "s3cret-old"))
    with pytest.raises(Unavailable, match="cannot resolve") as raised:
        project.prepare(TOOLCHAIN)
    assert "s3cret" not in str(raised.value)
    assert_nothing_holds(tmp_path, "user:s3cret-old")


def test_a_conda_token_works_and_is_not_stored(project, mirror, tmp_path, monkeypatch):
    mirror.files = {f"/t/s3cret{path}": body for path, body in mirror.files.items()}
    monkeypatch.setenv("WORKBENCH_CONDA_MIRROR", f"{mirror.url.replace('user:s3cret@', '')}/t/s3cret/conda")
    assert project.sh(project.prepare(), "nvcc").startswith("nvcc from")
    assert not files_holding(tmp_path, b"s3cret")


def test_a_password_that_the_first_release_stored_is_removed(project, mirror):
    (project.cache / "packages/repodata").mkdir(parents=True)
    (project.cache / "packages/repodata/0123abcd.info.json").write_text(f'{{"url": "{mirror.url}/old"}}')
    project.prepare()
    assert not files_holding(project.cache, b"s3cret")


@pytest.mark.parametrize("runtime", ["local", pytest.param("docker", marks=pytest.mark.docker)])
@pytest.mark.parametrize(
    ("name", "proxy"),
    [("WORKBENCH_PROXY", "http://user:s3cret@127.0.0.1:9"), ("https_proxy", "user:s3cret@127.0.0.1:9")],
)
def test_a_build_gets_the_proxys_password_and_its_log_does_not(project, monkeypatch, runtime, name, proxy):
    monkeypatch.setenv(name, proxy)
    if runtime == "local":
        environment = project.runtimes().bare({})
    else:
        environment = project.prepare(choice="docker", image="debian:bookworm-slim")
    script = "echo $https_proxy > given; env; echo s3cret; printf user:s3cret | base64"
    said = project.sh(environment, script, network=True)
    assert (project.root / "given").read_text().strip() == proxy
    assert "***@127.0.0.1:9" in said and "s3cret" not in said and said.endswith("***\n***")


def test_a_password_is_hidden_wherever_the_output_is_cut():
    text = b"a line\nproxy=http://me:s3cret@host and s3cret"
    for size in range(1, len(text)):
        chunks = [text[start : start + size] for start in range(0, len(text), size)]
        redacted = b"".join(redact_stream(chunks, {"https_proxy": "http://me:s3cret@host"}))
        assert redacted == b"a line\nproxy=http://***@host and ***"


def test_a_failed_activation_does_not_show_the_callers_passwords(project, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "https://user:s3cret@127.0.0.1:9/simple")
    with pytest.raises(Unavailable, match=r"https://\*\*\*@127"):
        project.prepare("rocm-6.3", activate="echo $PIP_INDEX_URL; false")


def test_a_registry_takes_no_password(project, monkeypatch):
    monkeypatch.setenv("WORKBENCH_REGISTRY", "user:s3cret@127.0.0.1:9/team")
    with pytest.raises(UsageError, match="docker login") as raised:
        project.runtimes()
    assert "s3cret" not in str(raised.value)
