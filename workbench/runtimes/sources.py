"""Where packages come from: `[sources]`, overridden by `WORKBENCH_*` variables."""

import os
import re
from pathlib import Path

import msgspec

from workbench.errors import UsageError
from workbench.matrix.config import Config
from workbench.matrix.schema import Sources

PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")


def effective_sources(config: Config) -> Sources:
    overrides = {name: os.environ.get(f"WORKBENCH_{name.upper()}") for name in Sources.__struct_fields__}
    sources = msgspec.structs.replace(config.file.sources, **{k: v for k, v in overrides.items() if v})
    for name in ("conda_mirror", "pypi_mirror", "debian_mirror", "proxy"):
        if (url := getattr(sources, name)) and not re.fullmatch(r"(https?|file|socks5h?)://[^\s#]+", url):
            raise UsageError(f"[sources] {name} is not a URL; write it like https://host/path.")
    if sources.registry and "@" in sources.registry:
        raise UsageError(
            "[sources] registry takes no password; write it like host/team, and use `docker login`."
        )
    if not sources.ca_bundle:
        return sources
    bundle = config.root / Path(sources.ca_bundle).expanduser()
    if not bundle.is_file():
        raise UsageError(f"[sources] ca_bundle: {bundle} is not a file.")
    return msgspec.structs.replace(sources, ca_bundle=str(bundle))


def network_variables(sources: Sources) -> dict[str, str]:
    """How downloaders learn of the proxy and the certificates."""
    inherited = (*PROXY_VARIABLES, "no_proxy", "NO_PROXY")
    variables = {name: os.environ[name] for name in inherited if name in os.environ}
    if sources.proxy:
        variables |= dict.fromkeys(PROXY_VARIABLES, sources.proxy)
    if bundle := sources.ca_bundle or os.environ.get("SSL_CERT_FILE"):
        names = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO")
        variables |= dict.fromkeys(names, bundle) if Path(bundle).is_file() else {}
    return variables
