"""The ways to update weights. They share `Engine`, and give the same net but for rounding."""
