"""What the rest of workbench may ask about a vendor, its compilers and its GPUs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

Vendor = Literal["cuda", "rocm", "oneapi"]
"""A vendor's toolkit, by its key in `workbench.toml`."""

DRIVER_FOLDER = "/opt/driver"
"""Where a container sees the host's driver libraries."""

T = TypeVar("T")


def at_position(entry: str, items: Sequence[T]) -> list[T]:
    """The item that an entry of a mask numbers, if any."""
    return [item for position, item in enumerate(items) if entry == str(position)]


@dataclass(frozen=True)
class Gpu:
    vendor: Vendor
    index: int
    """Its position among this host's GPUs of that vendor."""
    identity: str
    """The same for every user and process: a UUID or a PCI address."""
    name: str
    architecture: str | None = None
    driver: str | None = None
    card: str | None = None
    """Its PCI address, which the partitions or tiles of one card share."""
    node: Path | None = None
    uuid: str | None = None
    """Another name for it in masks."""
    is_built_in: bool = False
    """Part of the processor, and so seldom the GPU that the user means."""
    lacks: str | None = None
    """A part of its driver that this host does not have."""


@dataclass(frozen=True)
class EngineTraits:
    """What decides how a container engine can hand over a GPU."""

    is_podman: bool = False
    is_rootless: bool = False
    runtimes: Sequence[str] = ()
    cdi_folders: Sequence[Path] = ()
    """Where it looks for the descriptions of devices. None if it takes no CDI request."""


@dataclass(frozen=True)
class DeviceRequest:
    """Asks the container engine itself for GPUs."""

    device_ids: list[str]
    driver: str = ""
    capabilities: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class Passthrough:
    """What a container needs to use a GPU. Engines may ignore a request, so each cell confirms its device."""

    variables: Mapping[str, str] = field(default_factory=dict)
    requests: Sequence[DeviceRequest] = ()
    nodes: Sequence[Path] = ()
    libraries: Mapping[str, Path] = field(default_factory=dict)
    """The host's files, by their path in the container."""
    must_open: Sequence[Path] = ()
    must_load: Sequence[str] = ()
    """With `must_open`, what `doctor` tries in a container to see that all this worked."""


@dataclass(frozen=True, kw_only=True)
class GpuDriver:
    """How a vendor's GPUs are found, shared out and watched."""

    find: Callable[[], list[Gpu]]
    """All on this host. Raises `Unavailable` if one is there but cannot be used."""
    has_only_built_in: Callable[[], bool] = lambda: False
    """Whether all of them are part of the processor. It needs no driver and no permission."""
    masks: tuple[tuple[str, ...], ...]
    """Variables that narrow the choice. Groups apply in turn; in each, the first that is set counts."""
    named_by: Callable[[str, Sequence[Gpu]], list[Gpu]] = at_position
    """The GPUs that an entry of a mask names; none if it is wrong or ambiguous."""
    confine: Callable[[Sequence[Gpu]], dict[str, str]]
    """Variables under which a process on this host sees these GPUs and no other."""
    hide: Mapping[str, str] = field(default_factory=dict)
    """Variables under which it sees none."""
    passthrough: Callable[[Sequence[Gpu], EngineTraits], Passthrough]
    hide_in_container: Mapping[str, str] = field(default_factory=dict)
    libraries: str | None = None
    """A pattern for the driver's libraries, which come from the host and never from a toolchain."""
    percent_busy: Callable[[Gpu], int]
    throttled_by: Callable[[Gpu], str | None] = lambda gpu: None


@dataclass(frozen=True)
class RunnerFlags:
    """How one compiler builds the sparse suite's runner."""

    core: tuple[str, ...]
    """For `kernels/core`, which sees no vendor's header."""
    backend: tuple[str, ...]
    own_kernels: tuple[str, ...]
    link: tuple[str, ...]


@dataclass(frozen=True)
class HostFile:
    """The marks that compilers left in an object, a library or a program."""

    sections: frozenset[str]
    symbols: frozenset[str]
    """Empty if it was stripped."""
    comment: str


@dataclass(frozen=True, kw_only=True)
class CompilerRecord:
    name: str
    """As a row's `compiler` spells it."""
    program: str
    component: str
    """The name of its version in results and in `[[expect]]`. Its first two numbers are the release's."""
    has_own_releases: bool = False
    """It is no part of the toolkit, so its version is not the release's, and it needs no host compiler."""
    version_pattern: str
    """Finds that version in what `--version` prints."""
    producer: str
    """The name by which compiled files say that it made them."""
    producer_pattern: str | None = None
    """Finds the version that they give, in what `--version` prints, if that is another one."""
    made: Callable[[HostFile], bool] = lambda file: False
    """Whether a file with kernels shows its hand. It tells apart the compilers of one vendor."""
    variables: tuple[str, ...] = ()
    """Those by which a build is told of it, or of the host compiler behind it."""
    flag_variables: tuple[str, ...] = ()
    """Those from which it takes further flags."""
    runner_flags: Callable[[str | None, bool], RunnerFlags]
    """Takes the architecture, and whether the row has the `hip` axis."""
    probe_flags: Callable[[str | None], list[str]]
    """For `kernels/probe`, given the architecture."""
    lists_device_includes: bool
    """Whether `-MD` covers its device pass too, so that ccache can be trusted with it."""
    is_the_cxx_compiler: bool
    """False if builds compile plain C++ with a host compiler of their own."""


@dataclass(frozen=True, kw_only=True)
class Bundling:
    """How a runner is made to need nothing of its host but the C library and the driver."""

    static_library: str | None = None
    static_link: str | None = None
    """A script that takes the architecture, that library and the objects, and links `runner`. Where the
    toolkit lacks the library, or with the `hip` axis, the shared libraries are copied."""
    opened_libraries: tuple[str, ...] = ()
    """Globs of files that the toolkit opens by name while it runs, which `ldd` cannot see."""
    variables: Mapping[str, str] = field(default_factory=dict)
    """`{lib}` stands for the bundle's folder of libraries."""


@dataclass(frozen=True, kw_only=True)
class VendorRecord:
    name: Vendor
    title: str
    """`CUDA`, as prose spells it."""
    maker: str
    """`NVIDIA`."""
    language: str
    """`HIP`, as a CMakeLists.txt spells it."""
    api_header_pattern: str
    """The headers through which host code calls the toolkit."""
    api_mark_pattern: bytes
    """What such a call leaves in a compiled file, however it is linked."""
    kernel_pattern: str
    """Finds where a source file defines a kernel."""
    compilers: tuple[CompilerRecord, ...]
    """Those that compile device code; the first is the default, and tells the toolkit's release."""
    gpus: GpuDriver

    # Releases and architectures.
    axes: tuple[str, ...] = ()
    """The keys of a `[[matrix]]` row that shape its toolchains, beside the release."""
    architecture_pattern: str | None = None
    """None if code is compiled for the device at run time."""
    architecture_example: str | None = None
    base_architecture: Callable[[str], str] = lambda arch: arch
    """The catalog's name for an architecture that may have a suffix."""
    unlisted_architectures: tuple[str, ...] = ()
    """Real ones that the catalog does not follow from release to release, so that the compiler must judge."""
    runs_on: Callable[[str, str], bool] = lambda built, device: built == device
    """Whether code for the first architecture runs on a GPU of the second."""
    has_cpu_device: bool = False
    """Whether its kernels also run on a CPU."""
    has_driver_floor: bool = False
    """Whether a GPU's driver version can be held against a release's `driver`."""
    compile_only_release: str | None = None
    """What a machine with no GPU and no config compiles for."""
    lists_every_patch: bool = False
    other_names: tuple[str, ...] = ()
    """What else docs put before a release's number, in lower case."""
    packaged_spelling: str | None = None
    """A pattern for releases in package names, whose groups give the numbers."""

    # An installed toolkit.
    home_variables: tuple[str, ...]
    """Those that name its folder; the first is the one to look for the compiler under."""
    usual_home: str
    root_variable: str | None = None
    """One that names a folder above that, if its libraries are installed beside its compiler."""
    other_variables: str
    """A pattern for further variables of the caller's that belong to a toolkit on the host."""
    components: tuple[str, ...]
    """Libraries whose versions `[[expect]]` may test."""
    release_libraries: tuple[str, ...] = ()
    """Components whose first two numbers are the release's."""
    compiled_in: tuple[str, ...] = ()
    """Components that a binary reports as they were when it was compiled."""
    shared_libraries: str
    """A pattern for the start of their file names."""
    core_headers: str
    """A pattern for headers, one of which any use of the toolkit reads."""

    # Suites.
    backend: str
    """Its folder in `kernels/`."""
    lacks: tuple[str, ...] = ()
    """Built-in suites, and implementations of sparse cases, that it does not have."""
    host_implementations: tuple[str, ...] = ()
    """Implementations of sparse cases that it alone has, and that cannot run on a GPU."""
    device_variables: Callable[[str], dict[str, str]] = lambda device: {}
    """For a user's commands, given the row's kind of device."""
    kernel_cache_variables: Callable[[Path], dict[str, str]] = lambda folder: {}
    """To keep the kernels that its driver compiles in this folder."""
    bundling: Bundling = Bundling()

    @property
    def toolkit_folder(self) -> str:
        """A shell expression for the folder that holds all of a toolchain's libraries."""
        expression = f"${self.home_variables[0]}"
        for variable in filter(None, (self.root_variable, "WORKBENCH_PREFIX")):
            expression = f"${{{variable}:-{expression}}}"
        return expression
