# One step of back-propagation on a 2-2-1 net, after M. Tim Jones, AI Application Programming,
# 2nd ed. The run prints each figure beside the published one.
name: worked_example
data: worked_example.csv
inputs:
  u1: {type: float, min: 0, max: 1}
  u2: {type: float, min: 0, max: 1}
buttons: [u5]
scale: none
settings:
  model: bpn
  model.hidden: [2]
  # u3's bias is published as a weight of 1 on a constant input of -1.
  model.init: [[[1, 0.5, -1], [-1, 2, 1]], [[1.5, -1, 1]]]
  train.lr: 0.5
  train.epochs: 1
  train.engine: autograd
