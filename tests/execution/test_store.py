import pytest

from workbench.cache import Cache, ContentStore


def test_a_product_is_made_once_and_again_when_damaged_or_unfinished(tmp_path):
    store, made = ContentStore(Cache(tmp_path)), []

    def make(folder):
        made.append(folder)
        (folder / "runner").write_text("sound")

    def interrupted(folder):
        (folder / "runner").write_text("half")
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.get("key", interrupted)
    runner = store.get("key", make) / "runner"
    store.get("key", make)
    assert len(made) == 1
    runner.write_text("s0und")
    assert (store.get("key", make) / "runner").read_text() == "sound"
