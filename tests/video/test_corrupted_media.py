"""Truncated and altered files give a result or an AVDecError: no crash and no hang."""

import os
import subprocess
import sys
from collections import Counter

from support import corruption


def test_seeded_corruptions():
    count = int(os.environ.get("AVDEC_CORRUPTION_CASES", "200"))
    run = subprocess.run(
        [sys.executable, "-P", corruption.__file__, "0", str(count)],
        capture_output=True,
        text=True,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    cases = run.stdout.splitlines()
    assert (run.returncode, run.stderr) == (0, ""), f"the last case was {cases[-1:]}"
    assert len(cases) == count
    # Many changes are harmless, so refusing every file is no answer.
    results = Counter(name for case in cases for name in case.split()[2:])
    assert [name for name in corruption.CALLS if results[name] < count // 10] == []
