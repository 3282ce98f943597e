version: 1
name: axes
data: drive.csv
axes:
  steer: {min: -1, max: 1, rest: 0}
  gas: {}
settings: {model: mlp, model.hidden: [4]}
