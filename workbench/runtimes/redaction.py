"""Keep the passwords and tokens of mirrors and proxies out of logs and messages."""

import base64
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

_HIDDEN = "***"
# A password that its owner did not escape may hold a slash or an at sign.
_USER_INFO = re.compile(r"://([^/\s:]*:\S*|[^/\s]+)@")
_CONDA_TOKEN = re.compile(r"://[^/\s]+(?:/\S*?)?/t/([^/\s]+)")
_QUERY_VALUE = re.compile(r"[?&]\w*(?:token|key|secret|password|sig|signature)=([^&\s]+)", re.IGNORECASE)
_SHORTEST_SECRET = 4
"""Hiding a shorter word wherever it stands would garble a compiler's output."""


def secrets_in(variables: Mapping[str, str]) -> list[str]:
    """What the URLs among these values carry, in each form that a tool may print. The longest come first."""
    secrets: set[str] = set()
    for name, value in variables.items():
        is_bare_proxy = name.lower().endswith("_proxy") and "://" not in value
        for url in (f"http://{value}" if is_bare_proxy else value).split():
            if "://" in url:
                secrets |= _secrets_of(url)
    return sorted(secrets, key=len, reverse=True)


def redact(text: str, variables: Mapping[str, str] | None = None) -> str:
    """Hide what any URL in the text carries, and the secrets of the caller's and these variables."""
    for secret in secrets_in({**os.environ, **(variables or {})}):
        text = text.replace(secret, _HIDDEN)
    return re.sub(r"(?<=://)[^/\s]+(?=@)|(?<=/t/)[^/\s]+(?=/)", _HIDDEN, text)


def redact_stream(chunks: Iterable[bytes], variables: Mapping[str, str]) -> Iterator[bytes]:
    """The output of a command that was given these variables."""
    secrets = [os.fsencode(secret) for secret in secrets_in(variables)]
    if not secrets:
        yield from chunks
        return
    held = b""
    for chunk in chunks:
        text = held + chunk
        for secret in secrets:
            text = text.replace(secret, _HIDDEN.encode())
        # The unfinished last line may end in the first half of a secret.
        cut = max(text.rfind(b"\n") + 1, len(text) - len(secrets[0]))
        held = text[cut:]
        yield text[:cut]
    yield held


def _secrets_of(url: str) -> set[str]:
    secrets = set()
    words = [*_CONDA_TOKEN.findall(url), *_QUERY_VALUE.findall(url)]
    if found := _USER_INFO.search(url):
        user, _, password = found[1].partition(":")
        if password:
            secrets.add(found[1])
            words.append(password)
        elif url.startswith("http"):  # The user's name is a token, unlike in ssh://git@host.
            words.append(user)
        secrets.add(base64.b64encode(os.fsencode(unquote(f"{user}:{password}"))).decode())
    for word in words:
        if len(word) >= _SHORTEST_SECRET:
            secrets |= {word, unquote(word)}
    return secrets
