#!/bin/sh
# Makes .venv on first use, then runs `zenrig up` with the same arguments.
set -eu
root=$(cd "$(dirname "$0")" && pwd)
sh "$root/install.sh"
exec "$root/.venv/bin/zenrig" up "$@"
