"""What a run or a gate tested."""

import msgspec


class TestedSources(msgspec.Struct, frozen=True, kw_only=True):
    digests: dict[str, str] = {}
    """Of the `project`'s files, the `config` and our own `kernels`, as far as each played a part."""
    commit: str | None = None
    """What was checked out. The digests also cover uncommitted changes."""

    def differences(self, other: "TestedSources") -> list[str]:
        shared = sorted(self.digests.keys() & other.digests.keys())
        return [part for part in shared if self.digests[part] != other.digests[part]]
