#!/usr/bin/env bash
# Makes the environment of `make hosts` in the given folder. It has no torchcodec: the release that
# LeRobot brings is moved to own/, with an ffmpeg command, for the hosts' own way of decoding.
set -euo pipefail
python=${PYTHON:-python3}
folder=$1

"$("$python" build_support/conda_env.py python=3.12 pip)/bin/python" -m venv --clear "$folder"
"$folder/bin/pip" install --quiet uv
uv_pip() { "$folder/bin/uv" pip "$1" --quiet --python "$folder/bin/python" "${@:2}"; }

uv_pip install --requirement tests/hosts/requirements.txt
uv_pip install --no-deps --target "$folder/own" "$(uv_pip freeze | grep '^torchcodec==')"
uv_pip uninstall torchcodec
mkdir -p "$folder/own/bin"
ln -sf "$("$python" build_support/conda_env.py ffmpeg)/bin/ffmpeg" "$folder/own/bin/"
AVDEC_FFMPEG_MAJORS=$("$folder/bin/python" build_support/headers.py --installed-major) \
  uv_pip install --no-deps --editable .
