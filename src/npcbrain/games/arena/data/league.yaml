# Tuned by `npcbrain arena tune --style all`. league/squad.py says what the common numbers mean.
split: {heal_below: 0.493, wary: 7.74, toughness: 4.42, speed: 0.0854}
skirmish: {heal_below: 0.466, odds: 1.08, wary: 10.5, chase: 2.52, toughness: 1.63, speed: 0.0564}
deathball: {heal_below: 0.188, odds: 0.924, wary: 42.1, chase: 1.49, toughness: 0.352, speed: 0.0277,
  gather_after: 316.0}
turtle: {heal_below: 0.303, odds: 0.769, wary: 23.4, chase: 21.5, toughness: 0.639, speed: 0.0784, leash: 20.6,
  alarm: 16.4, patience: 341.0}
gank: {heal_below: 0.281, odds: 0.873, wary: 29.0, chase: 3.97, toughness: 0.303, speed: 0.048, roam: 9.81,
  memory: 4.88}
race: {heal_below: 0.18, odds: 0.857, wary: 23.6, chase: 0.415, toughness: 0.706, speed: 0.0193}
dodge: {heal_below: 0.463, odds: 0.861, wary: 9.62, chase: 2.24, toughness: 0.789, speed: 0.0129, memory: 4.86,
  commit: 44.3, greed: 2.05}
