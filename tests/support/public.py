"""The public API, by dotted name."""

import collections
import inspect

import avdec


def public_members():
    """Classes and functions, with the function behind each method and property."""
    found = {}
    lazy = "compat", "data", "energon", "pack", "preencode", "qwen", "transformers"
    for module in avdec, *(getattr(avdec, name) for name in lazy):
        for name in module.__all__:
            value = found[f"{module.__name__}.{name}"] = getattr(module, name)
            owners = value.__mro__ if inspect.isclass(value) else ()
            owners = [owner for owner in owners if owner.__module__.startswith("avdec")]
            for member, held in collections.ChainMap(*map(vars, owners)).items():
                function = getattr(held, "fget", getattr(held, "__func__", held))
                if inspect.isfunction(function) and not member.startswith("_"):
                    found[f"{module.__name__}.{name}.{member}"] = function
    return found
