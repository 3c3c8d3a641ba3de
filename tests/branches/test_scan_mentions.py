"""`scan` lists what names a dropped release, beside the guards."""

from workbench.branches.leftovers.search import mentions_beside


def test_each_place_is_listed_once_and_a_dead_branch_only_as_a_guard(checkout):
    checkout.write("a.cu", "#if CUDART_VERSION < 12000\n// for CUDA 11.2\n#endif\n\n\n// CUDA 11.4 is slow\n")
    checkout.write("ci.yml", 'cuda:\n  - "12.4"\n  - "12.2"\n  - "11.8"\nother: "11.7"\n')

    found = mentions_beside(checkout.project(), checkout.scan().guards)

    assert [(place.file, place.line) for place in found] == [("a.cu", 6), ("ci.yml", 4)]
