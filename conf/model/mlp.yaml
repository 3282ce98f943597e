# @package _global_
# The same module with today's habits. It picks its size and regularisation by validation.
model:
  name: mlp
  hidden: null
  encoding: auto
  activation: relu
  loss: cross_entropy
train:
  optimizer: auto
  batch_size: 32
  momentum: 0.9
  clip: 4.0
  weight_decay: null
  l1: null
