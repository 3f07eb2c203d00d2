"""Makes text from files safe to show."""

import unicodedata

# Controls, line separators, direction overrides and the bytes of names that are not UTF-8.
_UNSAFE_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def printable(text: str) -> str:
    """One line of text, with whatever a terminal would act on written as an escape."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE_CATEGORIES else c for c in text
    )
