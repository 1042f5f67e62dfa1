#!/usr/bin/env bash
# Installs all that the checks need, then runs them. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."

bash scripts/system-libraries.sh xvfb xauth
bash scripts/venv.sh
.venv/bin/pip install --quiet tox

screen=()
[ "$(uname)" != Linux ] || screen=(xvfb-run --auto-servernum --server-args "-screen 0 1600x1000x24")
exec ${screen[@]+"${screen[@]}"} .venv/bin/tox -- "$@"
