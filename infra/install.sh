#!/usr/bin/env bash
# What `make install` does: .venv with qe-spark, its test tools and Horovod. infra/install.sh [PYTHON]
set -euo pipefail
cd "$(dirname "$0")/.."

python=${1:-python3}
torch=torch==2.13.0 # The release that the Horovod recipe is tested with.

stop() {
    printf '%s\n' "$@" >&2
    exit 1
}

"$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 11))' 2>/dev/null ||
    stop "qe-spark needs Python 3.11 or newer with venv, and '$python' is not that." \
        "  Debian, Ubuntu:  sudo apt-get install python3 python3-venv python3-dev" \
        "  Another Python:  make PYTHON=python3.12 install"

java=$("${JAVA_HOME:+$JAVA_HOME/bin/}java" -version 2>&1 | sed -nE 's/.* version "([0-9]+).*/\1/p') || true
((${java:-0} >= 17)) ||
    stop "Spark needs Java 17 or newer, on the PATH or in JAVA_HOME." \
        "  Debian, Ubuntu:  sudo apt-get install default-jre-headless" \
        "  Fedora:          sudo dnf install java-21-openjdk-headless" \
        "  macOS:           brew install openjdk@17"

[[ -x .venv/bin/pip ]] || "$python" -m venv .venv
echo "Installing Python packages in .venv."
.venv/bin/pip install --quiet "$torch" --editable '.[dev]'
infra/install-horovod.sh .venv/bin/python

# Spark's scripts source this file, then run the first python3 on the PATH.
# With this line, .venv/bin/spark-submit works whether or not the environment is activated.
prefer_venv='export PATH="$(cd "$(dirname "$0")" && pwd):$PATH"'
finder=.venv/bin/find-spark-home
if ! grep -qxF "$prefer_venv" $finder; then
    rest=$(tail -n +2 $finder)
    printf '%s\n' '#!/usr/bin/env bash' "$prefer_venv" "$rest" >$finder
fi

echo "Compiling the kernels."
.venv/bin/python infra/compile_kernels.py
