task_name: Doors-v0
seed: 0
export: []
levels: []
model:
  name: mlp
  hidden:
  - 4
  activation: relu
  max_weights: null
train:
  steps: 8192
  envs: 16
  rollout: 2048
  epochs: 10
  batch_size: 256
  lr: 0.001
  gamma: null
  gae: 0.95
  ratio_clip: 0.2
  entropy: 0.01
  anchor: 0.05
  engine: auto
  repair: true
trainer:
  accelerator: auto
  devices: 1
