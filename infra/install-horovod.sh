#!/usr/bin/env bash
# Install Horovod beside the torch of a Python environment: infra/install-horovod.sh [PYTHON]
#
# A plain `pip install horovod` succeeds and cannot train, so this builds a wheel (about 4 CPU-minutes)
# and keeps it in the user's cache. For GPUs, set HOROVOD_GPU_OPERATIONS=NCCL.
set -euo pipefail

python=${1:-python3}
version=0.28.1

# The wheel is tied to Python's and torch's binary interfaces.
build=$("$python" -c "
import importlib.metadata, platform, sys
print(sys.implementation.cache_tag, 'torch', importlib.metadata.version('torch'), platform.machine(), sep='-')")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/qe-spark/horovod-$version/$build-${HOROVOD_GPU_OPERATIONS:-gloo}

if ! compgen -G "$cache/horovod-*.whl" >/dev/null; then
    compiler=${CXX:-c++}
    for tool in "$compiler" cmake make; do
        if ! command -v "$tool" >/dev/null; then
            echo "Building Horovod needs a C++20 compiler, CMake and make, and '$tool' is missing." >&2
            echo "  Debian, Ubuntu:  sudo apt-get install build-essential cmake python3-dev" >&2
            echo "  Fedora:          sudo dnf install gcc-c++ cmake make python3-devel" >&2
            echo "  macOS:           xcode-select --install && brew install cmake libuv pkg-config" >&2
            exit 1
        fi
    done

    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    # Horovod asks for C++14, and torch's headers need C++20.
    printf '#!/usr/bin/env bash\nexec %q "${@/#-std=c++14/-std=c++20}"\n' "$(command -v "$compiler")" >"$scratch/c++20"
    chmod +x "$scratch/c++20"

    echo "Building Horovod $version for $build. This takes a few minutes, once."
    mkdir -p "$cache"
    "$python" -m pip install --quiet setuptools wheel packaging
    CXX=$scratch/c++20 MAKEFLAGS=-j$(getconf _NPROCESSORS_ONLN) CMAKE_POLICY_VERSION_MINIMUM=3.5 \
        HOROVOD_WITH_PYTORCH=1 HOROVOD_WITH_GLOO=1 HOROVOD_WITHOUT_MPI=1 \
        HOROVOD_WITHOUT_TENSORFLOW=1 HOROVOD_WITHOUT_MXNET=1 \
        "$python" -m pip wheel --no-build-isolation --no-deps --no-cache-dir --no-binary horovod \
        --wheel-dir "$scratch" "horovod==$version" >"$cache/build.log" 2>&1 || {
        tail -n 30 "$cache/build.log" >&2
        echo "Horovod did not build. The whole log is in $cache/build.log" >&2
        exit 1
    }
    mv "$scratch"/horovod-*.whl "$cache/"
fi

"$python" -m pip install --quiet cloudpickle psutil pyyaml packaging cffi
"$python" -m pip install --quiet --force-reinstall --no-deps "$cache"/horovod-*.whl
