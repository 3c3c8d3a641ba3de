import pytest

from workbench.snapshot import take_snapshot


@pytest.mark.parametrize("target", ["outside", "outside/a.h"])
def test_an_edit_behind_a_link_out_of_the_project_is_a_change(tmp_path, target):
    for folder in ("project", "outside"):
        (tmp_path / folder).mkdir()
    (tmp_path / "outside/a.h").write_text("old")
    (tmp_path / "project/link").symlink_to(tmp_path / target)
    before = take_snapshot(tmp_path / "project", tmp_path / "cache").digest
    assert take_snapshot(tmp_path / "project", tmp_path / "cache").digest == before
    (tmp_path / "outside/a.h").write_text("newer")
    assert take_snapshot(tmp_path / "project", tmp_path / "cache").digest != before
