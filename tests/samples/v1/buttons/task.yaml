version: 1
name: buttons
data: play.csv
inputs: [gap, ammo]
buttons:
  jump: {threshold: 0.6}
  fire: {requires: ammo > 0}
scale: none
settings: {model: mlp, model.hidden: [4]}
