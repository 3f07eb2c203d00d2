"""What the commands `check`, `probe`, `sheet` and `replay` find out. Nothing here prints."""
