"""What `verify` leaves to a reviewer: accepted hunks, and the facts that it trusts."""

import json

import pytest

from workbench.errors import Exit


def accept(checkout, *hunks):
    tables = (f'{{ file = "{hunk.file}", hunk = "{hunk.hunk}", reason = "Reviewed" }}' for hunk in hunks)
    checkout.configure(f"accept_hunk = [{', '.join(tables)}]")


def change(checkout, name, before, after):
    checkout.write(name, before)
    checkout.commit()
    checkout.write(name, after)
    return checkout.verify().hunks


def verdicts(checkout):
    return [hunk.verdict for hunk in checkout.verify().hunks]


@pytest.mark.parametrize("name", ["a.cu", "a.py", "Makefile"])
def test_an_acceptance_lapses_when_its_hunk_changes(checkout, name):
    first, _ = change(checkout, name, "a\nb\nc\nd\ne\nf\n", "A\nb\nc\nd\ne\nF\n")
    accept(checkout, first)
    checkout.write(name, "A\nb\nc\nd\ne\nf\n")
    result = checkout.verify()
    assert ([hunk.verdict for hunk in result.hunks], result.exit_code) == (["accepted"], Exit.OK)
    checkout.write(name, "AA\nb\nc\nd\ne\nf\n")
    result = checkout.verify()
    assert result.exit_code != Exit.OK
    assert [table.hunk for table in result.lapsed] == [first.hunk]


def test_an_acceptance_covers_one_of_two_equal_hunks(checkout):
    first, _ = change(checkout, "a.cu", "x\nold\nx\nx\nold\nx\n", "x\nnew\nx\nx\nnew\nx\n")
    accept(checkout, first)
    assert verdicts(checkout) == ["accepted", "changed"]


def test_an_accepted_hunk_does_not_hide_what_another_one_causes(checkout):
    text = "#if {}\n// one\n// two\n// three\n// {}\nint a;\n#endif\n"
    hunks = change(checkout, "a.cu", text.format("A", "old"), text.format("B", "new"))
    assert [hunk.verdict for hunk in hunks] == ["equivalent", "changed"]
    accept(checkout, hunks[1])
    assert verdicts(checkout) == ["changed", "accepted"]


def test_an_endif_goes_with_its_accepted_if(checkout):
    dead = "#if CUDART_VERSION < 11000\nold\n#endif\n"
    hunks = change(checkout, "a.cu", f"#ifdef A\na\n#endif\nb\n{dead}", "a\nb\n")
    accept(checkout, hunks[0])
    assert verdicts(checkout) == ["accepted", "accepted", "equivalent"]


def test_the_printed_table_can_be_pasted(checkout, cli):
    change(checkout, "a.cu", "int a;\n", "int b;\n")
    printed = cli("branches", "verify", "--base", "HEAD").stdout
    table = printed[printed.index("[[branches") : printed.index('reason = ""')]
    checkout.write("workbench.toml", f'{checkout.read("workbench.toml")}{table}reason = "A *new* name"\n')
    done = cli("branches", "verify", "--base", "HEAD", env={"GITHUB_ACTIONS": "true"})
    assert done.returncode == 0
    assert "0 equivalent" in done.stdout
    assert "1 accepted by a reviewer, and not proved" in " ".join(done.stdout.split())
    assert "::warning file=a.cu,line=1,title=workbench branches::accepted: A *new* name" in done.stdout


def test_added_facts_are_named_in_every_format(checkout, cli):
    checkout.configure('define = { OLD = "1" }')
    change(checkout, "a.cu", "#if !FAST\nslow\n#endif\n", "")
    checkout.configure('define = { OLD = "1", FAST = "1" }\nonly = { "hip/**" = ["rocm"] }')
    facts = ['only."hip/**" = ["rocm"]', 'define.FAST = "1"']
    done = cli("branches", "verify", "--base", "HEAD", "--format", "json", env={"GITHUB_ACTIONS": "true"})
    assert json.loads(done.stdout)["facts_added"] == facts
    markdown = cli("branches", "verify", "--base", "HEAD", "--format", "markdown").stdout
    assert all(fact in text for fact in facts for text in (done.stderr, markdown))


def test_moving_a_pattern_of_only_is_a_new_fact(checkout):
    checkout.configure('only = { "a*" = ["rocm"], "ab*" = ["cuda"] }')
    checkout.commit()
    checkout.configure('only = { "ab*" = ["cuda"], "a*" = ["rocm"] }')
    assert len(checkout.verify().facts_added) == 2
