task_name: moves
seed: 0
export: []
model:
  name: mlp
  hidden:
  - 6
  activation: relu
  loss: cross_entropy
  init: null
  units_per_action: 1
  margin: 1.0
  steepness: 10.0
  weights: null
  threshold: null
train:
  lr: null
  schedule: cosine
  batch_size: 32
  momentum: 0.9
  weight_decay: null
  l1: null
  keep: null
  epochs: 40
  restarts: null
  early_stop: true
  patience: null
  validation: 0.2
  retrain: true
  engine: auto
trainer:
  accelerator: auto
  devices: 1
