"""`--sample`: a part of each parametrised test, for the runs that repeat the suite.

Every test function runs, and so does every codec, container, file or other named value of its
parameters. What is left out is further combinations of them, and further numbers such as seeds.
"""

import zlib
from collections import defaultdict

_LEAST_CASES = 8


def sample_of(tests):
    """The same in every run, and in the order given."""
    families = defaultdict(list)
    for test in tests:
        families[test.nodeid.partition("[")[0]].append(test)
    chosen = {test for family in families.values() for test in _covering(family)}
    return [test for test in tests if test in chosen]


def _covering(family):
    covered = set()
    shuffled = sorted(family, key=lambda test: zlib.crc32(test.nodeid.encode()))
    for number, test in enumerate(shuffled):
        values = _named_values(test)
        if number < _LEAST_CASES or not values <= covered:
            covered |= values
            yield test


def _named_values(test):
    parameters = test.callspec.params if hasattr(test, "callspec") else {}
    return {(name, repr(value)) for name, value in parameters.items() if type(value) is not int}
