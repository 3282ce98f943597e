# @package _global_
# One layer, in which the unit with the largest weighted sum wins.
model:
  name: competitive
