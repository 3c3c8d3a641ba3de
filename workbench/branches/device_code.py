"""Headers that only a GPU's compiler can compile, whoever includes them."""

import re
from collections.abc import Iterator

from workbench.branches.includes import Includes
from workbench.branches.source import COMMENT, LITERAL, OPENING, ParsedSource, depth_change
from workbench.branches.tree import SourceTree, suffix

_LANDMARK = re.compile(
    rf"{COMMENT}|{LITERAL}|[()]|(?P<built_in>(?<![\w.>:])(?:threadIdx|blockIdx|blockDim|gridDim)\.[xyz]\b)",
    re.DOTALL,
)
# A project that runs its kernels on the host must define one of these.
_EMULATED = ("__device__", "__global__", "threadIdx", "blockIdx")


def needs_a_gpu_compiler(tree: SourceTree, includes: Includes, path: str) -> bool:
    if path not in tree.summaries or any(name in tree.definers for name in _EMULATED):
        return False
    # NVRTC includes no header by itself, and the other header declares `threadIdx` for any compiler.
    if includes.mentions(".*(nvrtc|jitify|device_launch_parameters)"):
        return False
    source = tree.source(path)
    if source is None or not _always_uses_a_built_in(source):
        return False
    return any(suffix(includer) == "cu" for includer in includes.leading_to([path]))


def _always_uses_a_built_in(source: ParsedSource) -> bool:
    """Outside all conditionals, and outside parentheses, where a macro might drop it."""
    if "Idx." not in source.text and "Dim." not in source.text:
        return False
    depth = 0
    for start, end in _unconditional_code(source):
        for mark in _LANDMARK.finditer(source.text, start, end):
            depth += depth_change(mark[0])
            if mark["built_in"] and not depth:
                return True
    return False


def _unconditional_code(source: ParsedSource) -> Iterator[tuple[int, int]]:
    start = nesting = 0
    for directive in source.directives:
        if not nesting:
            yield start, directive.hash
        if directive.chain and directive.chain[0] not in source.include_guards:
            nesting += (directive.keyword in OPENING) - (directive.keyword == "endif")
        start = directive.end
    yield start, len(source.text)
