"""Keeps the module names that stored pickles hold, after their content has moved."""

import sys
import types


def keep_module_name(name: str, **members: object) -> None:
    """Make `name` importable, with these members. Call it from the package that `name` was in."""
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(members)
