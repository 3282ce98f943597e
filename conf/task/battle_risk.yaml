# Will a fight be won? beats_N is 1 if our strength per enemy is above that of
# the Nth weakest enemy there, or if there are fewer. A row's weight counts the fights.
# The table is simulator-labelled.
name: battle_risk
data: battle_risk.csv
inputs:
  beats_1: {type: bool}
  beats_2: {type: bool}
  beats_3: {type: bool}
  beats_4: {type: bool}
  beats_5: {type: bool}
target: outcome
weight: weight
ignore: []
actions:
  lost: {}
  won: {}
balance: none
split: none
settings: {model: risk}
accept: won
scale: none
