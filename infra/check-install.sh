#!/usr/bin/env bash
# Check that the last commit trains and scores outside the checkout, without Horovod:
# installed in a fresh environment from a built wheel, then from a git URL. Takes some minutes.
set -euo pipefail

root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${PYTHON:-python3}" -m venv venv
venv/bin/pip wheel --quiet --no-deps --wheel-dir dist "git+file://$root"
for source in dist/qe_spark-*.whl "git+file://$root"; do
    echo "== $source"
    venv/bin/pip install --quiet torch==2.13.0 "$source"
    venv/bin/qe-spark demo --master 'local[2]'
    venv/bin/pip uninstall --quiet --yes qe-spark
    rm -rf demo venv/lib/*/site-packages/qe_spark
done
echo "Both installations train and score."
