"""Opponents of many styles, and the tournament in which everyone meets everyone."""
