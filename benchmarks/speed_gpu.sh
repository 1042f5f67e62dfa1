#!/usr/bin/env bash
# The tests that need CUDA, then the benchmark on it. Neither loads napari or Qt. Arguments go to speed.py.
set -euo pipefail
cd "$(dirname "$0")/.."

python -c "import sys, torch; torch.cuda.is_available() or sys.exit('This torch finds no CUDA device.')"
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest tests/inference/test_gpu.py tests/training/test_trainer.py -k gpu
python benchmarks/speed.py --device cuda --threads 8 "$@"
