#!/bin/sh
# Installs this checkout into .venv, with the extras named as arguments, unless that is already done.
set -eu
root=$(cd "$(dirname "$0")" && pwd)
venv=$root/.venv
wanted=$({ echo "$root"; cat "$root/pyproject.toml" "$root/constraints.txt"; } | cksum | cut -d' ' -f1)

missing=
for extra in base "$@"; do
    [ -e "$venv/.installed-$wanted-$extra" ] || missing=yes
done
[ -n "$missing" ] || exit 0

if ! "$venv/bin/python" -m pip --version >/dev/null 2>&1; then
    python=
    for candidate in ${PYTHON:-python3 python3.13 python3.12 python3.11 python}; do
        if "$candidate" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            python=$candidate
            break
        fi
    done
    if [ -z "$python" ]; then
        echo "zenrig needs Python 3.11 or later. Install it, or set PYTHON to its path." >&2
        exit 2
    fi
    echo "Making the environment in $venv" >&2
    if ! "$python" -m venv --clear "$venv" >&2; then
        echo "Python could not make an environment. On Debian and Ubuntu, install python3-venv." >&2
        exit 2
    fi
fi

extras=$(IFS=,; echo "$*")
echo "Installing zenrig${extras:+[$extras]} and its libraries; this takes a minute, once" >&2
if ! (cd "$root" && "$venv/bin/python" -m pip install --constraint constraints.txt \
    --editable ".${extras:+[$extras]}") >"$venv/install.log" 2>&1; then
    tail -n 20 "$venv/install.log" >&2
    echo "The installation failed; $venv/install.log has all that pip said." >&2
    exit 1
fi
for extra in base "$@"; do
    touch "$venv/.installed-$wanted-$extra"
done
