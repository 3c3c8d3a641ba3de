"""The formats that commands print. Kept apart from their writers, so that `--help` need not load those."""

from typing import Literal

SummaryFormat = Literal["table", "markdown", "json"]
RunFormat = Literal["table", "markdown", "json", "junit", "csv", "html"]
