#!/usr/bin/env bash
# Cross-builds the aarch64 wheel, and runs the exactness tests on it under qemu-aarch64 (Debian's
# qemu-user). Arguments go to pytest.
set -euo pipefail
python=${PYTHON:-python3}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
command -v qemu-aarch64 >/dev/null || { echo "qemu-aarch64 is not installed" >&2; exit 1; }

"$python" build_support/manylinux.py --python 3.12 --arch aarch64 --output "$scratch"
target=$("$python" build_support/conda_env.py --platform linux-aarch64 python=3.12 pip)
sysroot=$("$python" build_support/conda_env.py sysroot_linux-aarch64=2.28)/aarch64-conda-linux-gnu/sysroot

install() {
  "$python" -m pip install --quiet --target "$scratch/packages" --only-binary :all: \
    --python-version 3.12 --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 "$@"
}
install 'av>=17.1,<19' beautifulsoup4 numpy pillow tqdm hypothesis psutil pytest pytest-timeout
install --no-deps --upgrade "$scratch"/*.whl

PYTHONPATH=$scratch/packages qemu-aarch64 -L "$sysroot" "$target/bin/python3.12" \
  -m pytest -q -p no:cacheprovider -m 'not integration' @build_support/exactness_tests.txt "$@"
