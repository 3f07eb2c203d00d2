#!/usr/bin/env bash
# Installs avdec as a new user would, in a clean environment outside the checkout, and uses it.
# By default from a wheel built from the sdist; arguments replace that, and go to pip install.
set -euo pipefail
python=$(realpath -s "$(command -v "${PYTHON:-python3}")")
project=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

if [ $# -eq 0 ]; then
  "$python" -m build --outdir "$scratch/dist" . >"$scratch/log" 2>&1 || { cat "$scratch/log"; exit 1; }
  set -- "$scratch"/dist/*.whl
fi
cd "$scratch"
"$python" -m venv env
env/bin/pip install --quiet "$@"

env/bin/python - <<'END'
from pathlib import Path

from avdec import _native

stub = Path(_native.__file__).with_name("_native.pyi").read_text()
for name in ("PictureConverter", "kernel_names"):
    assert not hasattr(_native, name) and name not in stub, f"{name} is for the tests only"
END

mkdir -p tests/data videos
cp -r "$project/tests/data/samples" tests/data/
cp -r tests/data/samples/more videos/
env/bin/avdec preencode tests/data/samples --output_dir out --num_workers 2
test -f out/sync/video_inputs.pt
env/bin/avdec pack videos --output_dir copies --num_workers 2
test -f copies/more/fractal.mp4
awk '/^```/ { inside = $0 == "```python"; next } inside' "$project/README.md" >example.py
test -s example.py
env/bin/python example.py
echo "The installed package works."
