"""Writes videos with the encoders in av's wheel. av is imported only when one is written."""
