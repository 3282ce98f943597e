"""What a player decides, by nets or by script."""
