# @package _global_
# The classic back-propagation network: sigmoids, the half sum of squares, an update per example.
model:
  name: bpn
  hidden: [8]
train:
  schedule: constant
  retrain: false
