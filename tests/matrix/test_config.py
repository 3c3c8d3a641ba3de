import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.errors import UsageError
from workbench.matrix.cells import expand
from workbench.matrix.config import load_config, parse_config
from workbench.matrix.support import Support, override_support
from workbench.starter.write import write_starter

ROW = '[[matrix]]\ncuda = ["12.9"]\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (ROW + 'devise = "cpu"', ["`devise`", "matrix[0]", "`device`"]),
        ('[suport]\ncuda = ">=12"', ["`suport`", "`support`"]),
        ("[[matrix]]\ncuda = [12.9]", ["matrix[0].cuda[0]", "quotes"]),
        ('[[matrix]]\ncuda = "12.9"', ["matrix[0].cuda", "list"]),
        (ROW + 'device = "tpu"', ["tpu", "matrix[0].device", "gpu"]),
        (ROW + 'name = "a b; rm"', ["matrix[0].name"]),
        (ROW + "env = { 'A=B' = 'x' }", ["matrix[0].env"]),
        ('[matrix]\ncuda = ["12.9"]', ["[[matrix]]"]),
        ('[[expect]]\ncases = "*"\nreason = "r"\nxfail = true', ["expect[0].xfail", "quotes"]),
        ("[[matrix]\n", ["line 1"]),
        ('[support]\ncuda = "12"', ["[support]", ">=12.0"]),
        ('[support]\ncuda = ""', ["[support]"]),
        ('[[expect]]\ncases = "*"\nreason = "r"\nxfail = "gpu-nvida"', ["expect[0]", "`gpu-nvidia`"]),
        ('[[expect]]\ncases = "*"\nxfail = "true"', ["reason"]),
        ('[[expect]]\ncases = "*"\nreason = "r"', ["xfail"]),
        ('[suite.sparse]\ntest = "true"', ["built in"]),
        ("[suite.mine]\n", ["does nothing"]),
        ('[[release]]\nvendor = "cuda"\nversion = "next"', ["release[0]"]),
        (ROW.encode("utf-16"), ["UTF-8"]),
        ("a = " + "[" * 5000 + "]" * 5000, ["nests"]),
        ("#" * (2 << 20), ["1 MiB"]),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_config_is_refused_with_its_place(config, text, words):
    with pytest.raises(UsageError) as refusal:
        config(text)
    assert all(word in str(refusal.value) for word in ["workbench.toml", *words]), refusal.value


def test_a_file_saved_on_windows_reads_the_same(config):
    assert config(ROW.replace("\n", "\r\n").encode("utf-8-sig")).file == config(ROW).file


def test_the_search_stops_at_the_top_of_the_repository(config, tmp_path):
    config(ROW)
    (inner := tmp_path / "a" / "b").mkdir(parents=True)
    assert load_config(start=inner).root == tmp_path
    (tmp_path / "a" / ".git").mkdir()
    assert load_config(start=inner).path is None


def test_support_overrides():
    changed = override_support(Support(cuda=">=11", rocm=">=5"), ["cuda>=12.0", "cpu=none", "oneapi==2025.3"])
    assert changed == Support(cuda=">=12.0", rocm=">=5", oneapi="==2025.3", cpu="none")
    for wrong in ("cuda", "cpu=1", "metal>=3", "cuda=12"):
        with pytest.raises(UsageError, match="--support"):
            override_support(Support(), [wrong])


def test_the_starter_has_cells_promises_nothing_and_overwrites_nothing(tmp_path):
    write_starter(path := tmp_path / "workbench.toml")
    assert expand(load_config(path))
    assert load_config(path).file.support == Support()
    with pytest.raises(UsageError, match="already exists"):
        write_starter(path)


@given(
    st.lists(
        st.sampled_from(["[[matrix]]", "[support]", "[[expect]]", "[suite.x]", "[[release]]"])
        | st.builds(
            "{} = {}".format,
            st.sampled_from(["cuda", "gcc", "env", "cases", "xfail", "reason", "vendor", "version", "gpus"]),
            st.sampled_from(['"12.9"', '["12.9"]', "[]", "1", "{}", '"("', '"cuda"', "true", "2024-01-01"]),
        )
    )
)
def test_any_config_is_read_or_refused_cleanly(lines):
    with contextlib.suppress(UsageError):
        assert len(parse_config("\n".join(lines), "here").matrix) == lines.count("[[matrix]]")
