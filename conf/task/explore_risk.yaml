# Is a trip safe? beats_N is 1 if the hero is stronger than the Nth weakest of
# the unseen enemies that could be there, or if there are fewer. A row's weight counts the
# trips that ended so, and being caught and killed counts ten times.
# The table is simulator-labelled.
name: explore_risk
data: explore_risk.csv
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
  caught: {}
  safe: {}
balance: none
split: none
settings: {model: risk}
accept: safe
scale: none
