#!/usr/bin/env bash
# Installs the wheels of `make test-wheels` in new environments with no compiler on the PATH, uses
# them, and runs the exactness and worker tests on FFmpeg 7.1 and 9. `make test` runs them on 8.
# PYTHON is that of `make test`. Arguments go to pytest, for the exactness tests.
set -euo pipefail
python=$(realpath -s "$(command -v "${PYTHON:-python3}")")
project=$PWD
wheels=$project/build/test-wheels
pytest_arguments=("$@")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
unset PYTHONPATH

python_312=$("$python" build_support/conda_env.py python=3.12 pip)/bin/python

within() { PATH=$scratch/$1/bin "${@:2}"; }

install() { within "$1" python -m pip install --quiet --no-warn-conflicts "${@:2}"; }

site_packages_of() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

run_tests() {
  (cd "$project" &&
    "$scratch/$1/bin/python" -m pytest -q -n 2 --dist worksteal -p no:cacheprovider "${@:2}")
}

# The worker tests run on that av alone. The others compare avdec on its FFmpeg with the
# environment's own av, which has 8.1.
test_with_av() {
  echo "== The tests on av $2"
  local av=$scratch/av-$2
  install "$1" --no-deps --target "$av" "av==$2"
  PYTHONPATH=$av run_tests "$1" tests/session/test_workers.py
  PYTHONPATH=$av within "$1" avdec pack videos --output_dir "copies-$2" --num_workers 2
  test -f "copies-$2/more/fractal.mp4"
  AVDEC_TEST_AV=$av run_tests "$1" @build_support/exactness_tests.txt \
    tests/package/test_ffmpeg_versions.py "${pytest_arguments[@]}"
}

cd "$scratch"
mkdir -p tests/data videos
cp -r "$project/tests/data/samples" tests/data/
cp -r tests/data/samples/more videos/
cp tests/data/samples/sync.mp4 clip.mp4 # for the README's example

echo "== A light install"
"$python_312" -m venv light
install light --no-deps "$wheels"/*-cp312-*.whl 'av>=15,<20' beautifulsoup4 numpy pillow tqdm typing_extensions
within light avdec preencode tests/data/samples --output_dir out --num_workers 2
test -f out/sync/video_inputs.pt
within light python - <<'END'
from importlib.resources import files

from avdec._base.core import native

stub = files("avdec").joinpath("_native.pyi").read_text()
for name in ("PictureConverter", "kernel_names"):
    assert not hasattr(native, name) and name not in stub, f"{name} is for the tests only"
END
install light 'av>=17.1,<19' hypothesis psutil pytest pytest-timeout pytest-xdist
test_with_av light 19.1.0

echo "== An install beside PyTorch"
tag=$("$python" -c 'import sys; print("cp%d%d" % sys.version_info[:2])')
wheel=$(echo "$wheels"/*-"$tag"-*.whl)
"$python" -m venv --without-pip plain
# Installing PyTorch again would take minutes, so the dependencies are those of `make test`.
site_packages_of "$python" >"$(site_packages_of plain/bin/python)/borrowed.pth"
install plain --no-deps --ignore-installed "$wheel"
install plain --no-index --dry-run "$wheel"
within plain python - <<'END'
import importlib.metadata
import sys

import avdec

assert avdec.__file__.startswith(sys.prefix)
assert any(each.startswith("torch>") for each in importlib.metadata.requires("avdec"))
licences = {file.name for file in importlib.metadata.files("avdec") if "licenses" in file.parts}
assert licences >= {"LICENSE", "NOTICE", "highway.txt", "pybind11.txt"}, licences
END
awk '/^```/ { inside = $0 == "```python"; next } inside' "$project/README.md" >example.py
test -s example.py
within plain python example.py
within plain avdec run -- python - <<'END'
import importlib.metadata
import sys

import decord
import torchcodec

# The real libraries are among the borrowed ones.
for name in "decord", "torchcodec":
    assert sys.modules[name].__file__.startswith(sys.prefix)
    assert importlib.metadata.distribution(name).locate_file("").is_relative_to(sys.prefix)
assert len(decord.VideoReader("videos/more/fractal.webm"))
END
test_with_av plain 15.1.0
echo "The installed package works."
