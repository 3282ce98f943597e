task_name: rows
seed: 0
export: []
model:
  name: mlp
  hidden: null
  activation: sigmoid
  loss: cross_entropy
  init: null
  units_per_action: 1
  margin: 1.0
  steepness: 10.0
  weights: null
  threshold: null
train:
  lr: 0.5
  schedule: cosine
  batch_size: 32
  momentum: 0.9
  weight_decay: 0.0001
  l1: 0.0
  keep: null
  epochs: 8
  restarts: 1
  early_stop: true
  patience: null
  validation: 0.5
  retrain: true
  engine: auto
trainer:
  accelerator: auto
  devices: 1
