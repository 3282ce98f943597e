name: scout
data: play.csv
sample: true
derived: {calm_for: since(health < 30), before: prev(health)}
