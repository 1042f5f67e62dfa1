#!/usr/bin/env bash
# Makes .venv with the Python that .python-version names. It is 3.14 until h5py and scikit-image are built for 3.15.
set -euo pipefail
cd "$(dirname "$0")/.."

python="python$(cat .python-version)"
[ -x ".venv/bin/$python" ] && [ -x .venv/bin/pip ] && exit 0
command -v "$python" >/dev/null || { echo "This needs $python, which is not on the PATH." >&2; exit 1; }
"$python" -m venv --clear .venv
