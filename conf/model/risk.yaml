# @package _global_
# One neuron and a threshold, for a choice between two actions.
model:
  name: risk
