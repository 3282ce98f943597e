task_name: npc_decision
seed: 0
export: []
model:
  name: bpn
  hidden:
  - 8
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
  schedule: constant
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
  retrain: false
  engine: auto
trainer:
  accelerator: auto
  devices: 1
