#!/bin/sh
# Makes .venv on first use, then runs `zenrig up` with the same arguments.
# If the robot needs an extra, `zenrig up` adds it to ZENRIG_START_EXTRAS and runs this again.
set -eu
root=$(cd "$(dirname "$0")" && pwd)
sh "$root/install.sh" ${ZENRIG_START_EXTRAS:-}
export ZENRIG_START_ROOT="$root"
exec "$root/.venv/bin/zenrig" up "$@"
