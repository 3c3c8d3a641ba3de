"""Removes what workbench leaves behind. Reads `+KIND ID` and `-KIND ID` lines until the pipe closes."""

import sys
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote


def end_processes(name: str) -> None:
    from workbench.runtimes.family import end_family

    mark, _, group = name.partition(" ")
    end_family(int(mark), int(group) if group else None)


def remove_container(place: str) -> None:
    import docker

    name, _, address = place.partition(" ")
    with suppress(docker.errors.DockerException):
        docker.APIClient(address).remove_container(name, force=True)


def remove_folder(quoted: str) -> None:
    from workbench.cache import remove_tree

    remove_tree(Path(unquote(quoted)))


def main() -> None:
    live: set[tuple[str, str]] = set()
    for line in sys.stdin:
        kind, _, name = line[1:-1].partition(" ")
        if line.startswith("+"):
            live.add((kind, name))
        else:
            live.discard((kind, name))
    # Folders go last, when nothing writes to them any more.
    removers = {"family": end_processes, "container": remove_container, "folder": remove_folder}
    for wanted, remove in removers.items():
        for kind, name in live:
            if kind == wanted:
                with suppress(OSError):
                    remove(name)


if __name__ == "__main__":
    main()
