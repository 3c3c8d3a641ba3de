"""Have Make and Ninja go on after a failed file, so that one build shows every error."""

import shlex
from pathlib import Path

# Make reads GNUMAKEFLAGS besides MAKEFLAGS, which a build may set for itself. -O keeps the messages of
# parallel jobs apart.
_MAKE = 'export GNUMAKEFLAGS="-k -Otarget${GNUMAKEFLAGS:+ $GNUMAKEFLAGS}"'
# Ninja reads no variable, so a script stands in for it. A later -k of the build's own still wins.
# CMake looks under CMAKE_PREFIX_PATH before it looks on PATH.
_NINJA = r"""if __ninja=$(type -P ninja) && [ "$__ninja" != "$__scripts/bin/ninja" ]; then
  mkdir -p "$__scripts/bin"
  printf '#!/bin/bash\nexec %q -k 0 "$@"\n' "$__ninja" > "$__scripts/bin/ninja"
  chmod +x "$__scripts/bin/ninja"
  PATH=$__scripts/bin:$PATH
  IFS=: read -ra __prefixes <<< "${CMAKE_PREFIX_PATH-}"
  for __prefix in "${__prefixes[@]}"; do
    if [ -x "$__prefix/bin/ninja" ]; then CMAKE_PREFIX_PATH=$__scripts:$CMAKE_PREFIX_PATH; break; fi
  done
fi
unset __ninja __scripts __prefix __prefixes"""


def keep_going_prelude(scratch: Path) -> str:
    """Shell lines to run before a build, which still exits non-zero if anything failed.

    The build must be able to write to `scratch`, which is made if need be. It has to last as long as the
    build's folder, because CMake records where it found Ninja.
    """
    return f"{_MAKE}\n__scripts={shlex.quote(str(scratch))}\n{_NINJA}\n"
