task_name: npc_decision
seed: 0
export: []
model:
  name: competitive
  hidden: []
  activation: sigmoid
  loss: squared
  init: null
  units_per_action: 1
  margin: 1.0
  steepness: 10.0
  weights: null
  threshold: null
train:
  lr: null
  schedule: cosine
  batch_size: 1
  momentum: 0.0
  weight_decay: 0.0
  l1: 0.0
  keep: null
  epochs: null
  restarts: null
  early_stop: true
  patience: null
  validation: 0.2
  retrain: true
  engine: auto
trainer:
  accelerator: auto
  devices: 1
