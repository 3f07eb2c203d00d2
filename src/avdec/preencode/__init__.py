"""Decodes videos once into a cache for training Qwen-VL, and reads it back (docs/preencode.md)."""
