#!/usr/bin/env bash
# Installs the manylinux wheel as users would, in clean environments with no compiler on the PATH,
# and runs the exactness and worker tests on FFmpeg 7.1 and 9. `make test` runs them on 8.
set -euo pipefail
python=$(realpath -s "$(command -v "${PYTHON:-python3}")")
project=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

# av 19 needs Python 3.12.
version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
python_312=$("$python" build_support/conda_env.py python=3.12 pip)/bin/python
"$python" build_support/manylinux.py --python "$version" 3.12 --output "$scratch"

within() { PATH=$scratch/$1/bin "${@:2}"; }

run_tests() { (cd "$project" && "$scratch/$1/bin/python" -m pytest -q -n 2 -p no:cacheprovider "${@:2}"); }

# The worker tests run with that av installed. The others compare avdec on its FFmpeg with PyAV on 8.1.
test_with_av() {
  echo "== The tests on av $2"
  within "$1" pip install --quiet "av==$2" hypothesis psutil pytest pytest-timeout pytest-xdist
  run_tests "$1" tests/session/test_workers.py
  within "$1" avdec pack videos --output_dir "copies-$2" --num_workers 2
  test -f "copies-$2/more/fractal.mp4"
  within "$1" pip install --quiet --no-deps --target "av-$2" "av==$2"
  within "$1" pip install --quiet 'av>=17.1,<19'
  AVDEC_TEST_AV=$scratch/av-$2 run_tests "$1" @build_support/exactness_tests.txt \
    tests/package/test_ffmpeg_versions.py
}

cd "$scratch"
mkdir -p tests/data videos
cp -r "$project/tests/data/samples" tests/data/
cp -r tests/data/samples/more videos/

echo "== A light install"
"$python_312" -m venv light
within light pip install --quiet --no-deps ./*-cp312-*.whl 'av>=15,<20' numpy pillow tqdm typing_extensions
within light avdec preencode tests/data/samples --output_dir out --num_workers 2
test -f out/sync/video_inputs.pt
within light python - <<'END'
from importlib.resources import files

from avdec._base.core import native

stub = files("avdec").joinpath("_native.pyi").read_text()
for name in ("PictureConverter", "kernel_names"):
    assert not hasattr(native, name) and name not in stub, f"{name} is for the tests only"
END
test_with_av light 19.1.0

echo "== A plain install"
"$python" -m venv plain
within plain pip install --quiet ./*-"cp${version/./}"-*.whl
awk '/^```/ { inside = $0 == "```python"; next } inside' "$project/README.md" >example.py
test -s example.py
within plain python example.py
within plain avdec run -- python -c 'import decord, importlib.metadata, torchcodec
assert len(decord.VideoReader("videos/more/fractal.webm")) and importlib.metadata.version("torchcodec")'
test_with_av plain 15.1.0
echo "The installed package works."
