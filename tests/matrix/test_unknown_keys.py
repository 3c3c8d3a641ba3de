"""A hint for an unknown key leads to a key that the same table has, or to the table that has it."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.errors import UsageError
from workbench.matrix.config import parse_config

TABLES = (
    "",
    "[[matrix]]",
    "[suite.mine]",
    "[[matrix]]\n[matrix.slurm]",
    "[gate]",
    "[support]",
    "[[api.accept]]",
)


def complaint(text):
    try:
        parse_config(text, "file")
    except UsageError as error:
        return str(error)
    return ""


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("[suite.mine]\nenv = {}", "It belongs in [[matrix]], not in [suite.NAME]."),
        ("[[matrix]]\nbuild = ''", "It belongs in [suite.NAME], not in [[matrix]]."),
        ("[[matrix]]\npartition = ''", "It belongs in [matrix.slurm], not in [[matrix]]."),
        ("device = ''", "It belongs in [[matrix]], not at the top of the file."),
        ("[gate]\nexpect = ''", "It is a table of its own: [[expect]]."),
        ("[suite.mine]\ntests = ''", "Did you mean `test`?"),
        ("[gate]\nzzz = ''", "The keys in [gate] are kernels."),
    ],
)
def test_the_hint(text, ending):
    assert complaint(text).endswith(ending)


@settings(max_examples=60)
@given(
    st.sampled_from(TABLES),
    st.sampled_from(["package", "suites", "tag", "gpu", "name", "file", "kernel", "reason", "envs", "cudas"]),
)
def test_a_suggested_key_is_never_unknown_itself(table, key):
    for suggested in re.findall(r"Did you mean `(\w+)`", complaint(f"{table}\n{key} = ''")):
        assert "unknown key" not in complaint(f"{table}\n{suggested} = ''")
