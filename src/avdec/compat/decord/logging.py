"""FFmpeg's levels of logging."""

QUIET, PANIC, FATAL, ERROR, WARNING, INFO, VERBOSE, DEBUG, TRACE = range(-8, 57, 8)
CRITICAL = FATAL


def set_level(lvl: int = ERROR) -> None:
    """Do nothing, because avdec prints no FFmpeg log at any level."""
