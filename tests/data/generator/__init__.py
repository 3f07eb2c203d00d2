"""The parts of make_media.py."""
