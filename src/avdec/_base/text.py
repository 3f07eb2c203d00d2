"""Text for the terminal: safe to show, and easy to read."""

import sys
import unicodedata

from avdec._base.url_secrets import text_without_secrets

# Controls, line separators, direction overrides and the bytes of names that are not UTF-8.
_UNSAFE_CATEGORIES = {"Cc", "Cf", "Cs", "Zl", "Zp"}


def printable(text: str) -> str:
    """One line of text, with whatever a terminal would act on written as an escape.

    URLs in it lose their password and query.
    """
    text = text_without_secrets(text)
    safe = "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE_CATEGORIES else c for c in text
    )
    # Printing must not fail in an ASCII locale.
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return safe.encode(encoding, "backslashreplace").decode(encoding)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def missing_part(share: float) -> str:
    """For `Losses.missing_share`."""
    missing = f"{share:.0%}" if share >= 0.01 else "under 1%"
    return f"{missing} of what the header promises is missing"


def readable_size(size_bytes: float) -> str:
    """Such as "512 B" or "33.2 MB", in powers of 1000."""
    units = ("B", "kB", "MB", "GB", "TB", "PB")
    power = sum(size_bytes >= 999.95 * 1000**step for step in range(len(units) - 1))
    return f"{size_bytes / 1000**power:.{min(power, 1)}f} {units[power]}"


def readable_seconds(seconds: float) -> str:
    """Such as "4.2 s" or "3 h 20 min"."""
    if seconds < 59.95:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {rest} s"
