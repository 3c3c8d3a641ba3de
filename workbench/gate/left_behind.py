"""Which of a project's users an upgrade would leave behind."""

from collections.abc import Iterator

from packaging.version import Version

from workbench.catalog import Release


def left_behind(old: Release | None, new: Release | None) -> Iterator[str]:
    if old is None or new is None:
        yield "Unknown: one of the toolchains is not a release in the catalog."
        return
    if old.vendor != new.vendor or old.version == new.version:
        return
    if old.driver and new.driver and Version(new.driver) > Version(old.driver):
        yield f"Drivers older than {new.driver}; {old.vendor} {old.version} ran on {old.driver}."
    if new.architectures and (lost := [arch for arch in old.architectures if arch not in new.architectures]):
        yield f"GPUs of the architectures {', '.join(lost)}."
    if new.driver and new.ptx_driver != new.driver and Version(new.version) > Version(old.version):
        needed = new.ptx_driver or f"the one that shipped with {new.version}"
        yield (
            f"Drivers from {new.driver} to just below {needed}, if you rely on PTX: minor-version "
            "compatibility runs only code compiled for the GPU's own architecture."
        )
    if old.newest_gcc and new.newest_gcc and new.newest_gcc < old.newest_gcc:
        yield f"Builds with a gcc newer than {new.newest_gcc}."
