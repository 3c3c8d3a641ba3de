"""Keep a user's build within its share of `--jobs`."""

import shlex
from pathlib import Path

# Stands in for Make and Ninja, since `-j` on their command line outranks any variable. It never raises
# Make's default of one job, which a Makefile may rely on. Under its own name, so that $(MAKE) is the script.
_STAND_IN = r"""arguments=()
while [ $# -gt 0 ]; do
  if [[ $1 =~ ^(-[ksBrRw]*j|--jobs=?)([0-9]*)$ ]]; then
    option=${BASH_REMATCH[1]/--jobs*/-j} jobs=${BASH_REMATCH[2]}
    if [ -z "$jobs" ] && [[ ${2-} =~ ^[0-9]+$ ]]; then jobs=$2; shift; fi
    if [ "${jobs:-0}" -eq 0 ] || [ "$jobs" -gt "$most" ]; then jobs=$most; fi
    arguments+=("$option$jobs")
  else
    arguments+=("$1")
  fi
  shift
done
if [ "${0##*/}" = ninja ]; then arguments=("-j$most" "${arguments[@]}"); fi
exec -a "$0" "$program" "${arguments[@]}"
"""
# CMake looks under CMAKE_PREFIX_PATH before it looks on PATH.
_INSTALL = r"""for __name in make gmake ninja; do
  if __program=$(type -P $__name); then
    { printf '#!/bin/bash\nprogram=%q most=%q\n' "$__program" "$WORKBENCH_JOBS"; cat "$__jobs/stand-in"; } \
      > "$__jobs/bin/$__name"
    chmod +x "$__jobs/bin/$__name"
  fi
done
PATH=$__jobs/bin:$PATH
export CMAKE_PREFIX_PATH=$__jobs${CMAKE_PREFIX_PATH:+:$CMAKE_PREFIX_PATH}
unset __name __program __jobs
"""


def jobs_variables(jobs: int) -> dict[str, str]:
    """MAX_JOBS is PyTorch's, and NPY_NUM_BUILD_JOBS that of pybind11's and NumPy's setup helpers."""
    names = ("WORKBENCH_JOBS", "CMAKE_BUILD_PARALLEL_LEVEL", "MAX_JOBS", "NPY_NUM_BUILD_JOBS")
    return dict.fromkeys(names, str(jobs))


def jobs_prelude(scratch: Path) -> str:
    """Shell lines for a build that has `jobs_variables`. CMake records `scratch`, so it must last."""
    (scratch / "bin").mkdir(parents=True, exist_ok=True)
    (scratch / "stand-in").write_text(_STAND_IN)
    return f"__jobs={shlex.quote(str(scratch))}\n{_INSTALL}"
