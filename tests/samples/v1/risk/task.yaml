version: 1
name: risk
data: fights.csv
inputs: {orc: {type: bool}, elf: {type: bool}}
target: did
actions: [go, stay]
accept: go
settings: {model: risk, model.weights: [0.1, 0.3], model.threshold: 0.3}
