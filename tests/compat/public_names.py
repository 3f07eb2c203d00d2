"""Lists the public names of a library, real or not, for the comparison in test_differential.py.

Each dotted name has its parameters, or null if it is not called. Stand-ins are left out.
"""

import importlib
import inspect
import pkgutil
from pathlib import Path

PROTOCOLS = ("__len__", "__getitem__", "__setitem__", "__iter__", "__next__", "__bool__")


def is_public(name):
    return not name.startswith("_")


def parameters_of(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in parameters
        if each.name != "self"
    ]


def is_foreign(value, library):
    """Such as NumPy, which a module has imported for its own use."""
    if isinstance(value, int | str | dict | Path):
        return False
    home = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
    return library not in home.split(".")


def members_of(kind, library):
    for owner in reversed(kind.__mro__):
        if not is_foreign(owner, library):
            for name in *vars(owner), *vars(owner).get("__annotations__", ()):
                if is_public(name) or name in PROTOCOLS:
                    member = getattr(kind, name, None)
                    is_method = inspect.isfunction(member) and is_public(name)
                    yield name, parameters_of(member) if is_method else None


def names_in(module, path, library):
    for name, value in list(vars(module).items()):
        if not (is_public(name) or name == "__version__") or is_foreign(value, library):
            continue
        if getattr(value, "__doc__", "") == "Not supported.":
            continue
        yield f"{path}.{name}", parameters_of(value) if callable(value) else None
        if inspect.isclass(value):
            for member, parameters in members_of(value, library):
                yield f"{path}.{name}.{member}", parameters
    for found in pkgutil.iter_modules(getattr(module, "__path__", ())):
        # The shared libraries beside the modules are not imported.
        if is_public(found.name) and not found.name.startswith("lib"):
            inner = f"{path}.{found.name}"
            yield inner, None
            if inner != "decord.data":  # it needs mxnet
                yield from names_in(importlib.import_module(inner), inner, library)


def public_names(module, library):
    return dict(names_in(module, library, library))
