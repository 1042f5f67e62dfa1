#!/usr/bin/env bash
# Installs into .venv and opens the dock. Where there is no display, it runs the demo instead.
set -euo pipefail
cd "$(dirname "$0")/.."

bash scripts/venv.sh
.venv/bin/pip install --quiet ".[all]"

if [ "$(uname)" = Darwin ] || [ -n "${DISPLAY:-}${WAYLAND_DISPLAY:-}" ]; then
  bash scripts/system-libraries.sh
  exec .venv/bin/synthseg gui
fi
exec .venv/bin/synthseg demo --out demo
