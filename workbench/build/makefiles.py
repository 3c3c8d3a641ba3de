"""Read a Makefile's text without running Make."""

import re


def unconditional_lines(text: str) -> list[str]:
    """Those outside every `ifeq`, `ifdef` and their kin."""
    lines, depth = [], 0
    for line in text.splitlines():
        if re.match(r" *ifn?(def|eq)\b", line):
            depth += 1
        elif re.match(r" *endif\b", line):
            depth -= 1
        if depth <= 0:
            lines.append(line)
    return lines
