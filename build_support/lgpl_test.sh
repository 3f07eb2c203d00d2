#!/usr/bin/env bash
# Tests avdec on conda-forge's av with an FFmpeg that has no GPL code (docs/install.md).
# PYTHON is that of `make test`, whose extension is used. Arguments go to pytest.
set -euo pipefail
python=${PYTHON:-python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
prefix=$("$python" build_support/conda_env.py "python=$version" 'av>=15,<20' 'ffmpeg 8.* lgpl*' \
  beautifulsoup4 numpy pillow tqdm)
export PYTHONDONTWRITEBYTECODE=1

echo "== The commands, and the licences of the libraries that they load"
PYTHONPATH=$PWD/src "$prefix/bin/python" tests/package/use_without_gpl.py "$scratch"

# The tests write their files with x264, so PYTHON's own av stays the encoder and the reference.
echo "== The exactness tests"
mkdir "$scratch/lgpl"
ln -s "$prefix/lib/python$version/site-packages/av" "$scratch/lgpl/av"
tools=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
AVDEC_TEST_AV=$scratch/lgpl PYTHONPATH=$PWD/src:$tools "$prefix/bin/python" -m pytest -q \
  -p no:cacheprovider @build_support/exactness_tests.txt "$@"
