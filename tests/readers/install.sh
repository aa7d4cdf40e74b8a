#!/bin/sh
# Makes an environment for each official reader, unless that is already done. lerobot needs Python 3.12 or later.
set -eu
readers=${ZENRIG_READERS:-$(cd "$(dirname "$0")/../.." && pwd)/build/readers}

install() {
    venv=$readers/$1
    shift
    [ "$(cat "$venv/.installed" 2>/dev/null)" != "$*" ] || return 0
    for python in ${PYTHON:-python3.12 python3.13 python3}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then
            "$python" -m venv "$venv"
            "$venv/bin/python" -m pip install --quiet "$@"
            echo "$*" >"$venv/.installed"
            return
        fi
    done
    echo "The readers need Python 3.12 or later. Install it, or set PYTHON to its path." >&2
    exit 2
}

install lerobot 'lerobot[training]==0.6.1'
[ "$(uname -sm)" = "Linux x86_64" ] && tensorflow=tensorflow-cpu || tensorflow=tensorflow
install rlds "$tensorflow==2.21.0" tensorflow-datasets==4.9.10 "numpy<2.4" # TensorFlow fails to import with the newest
