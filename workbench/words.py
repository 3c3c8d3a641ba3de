"""Small helpers for messages."""

import re

COLOUR_CODES = re.compile(r"\x1b\[[0-9;]*[mK]")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
