#!/usr/bin/env bash
# Runs the tests that use avdec's dependencies, with the oldest releases that pyproject.toml allows.
# Needs Python 3.11, the extension built in place, and 6 GB for PyTorch. Arguments go to pytest in
# place of the usual folders. OLDEST_VENV names an environment to keep between runs.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
venv=${OLDEST_VENV:-$scratch/venv}
"${PYTHON:-python3}" -m venv "$venv"

"$venv/bin/python" - >"$scratch/oldest.txt" <<'END'
import re
import tomllib

with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["ray"] + extras["remote"]:
    bound = re.match(r"([\w-]+)>=([\d.]+)", requirement)
    assert bound, f"{requirement} has no lower bound"
    print(f"{bound[1]}=={bound[2]}", *requirement.split(";")[1:], sep=";")
END
cat "$scratch/oldest.txt"
"$venv/bin/pip" install --quiet -r "$scratch/oldest.txt" hypothesis psutil pytest pytest-timeout

if [ $# -eq 0 ]; then
  # The libraries that avdec adapts to have lower bounds of their own.
  set -- tests/{api,cli,jobs,pack,preencode,session,sources} --ignore tests/api/test_webdataset.py
fi
PYTHONPATH=$PWD/src "$venv/bin/python" -m pytest -q -p no:cacheprovider "$@"
