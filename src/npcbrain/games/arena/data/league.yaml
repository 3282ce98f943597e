# Tuned by `npcbrain arena tune --style all`. league/squad.py and styles.py read them.
split: {heal_below: 0.386, wary: 7.02, toughness: 0.866, speed: 0.1}
skirmish: {heal_below: 0.421, odds: 0.764, wary: 7.37, chase: 2.53, toughness: 1.45, speed: 0.0796}
deathball: {heal_below: 0.279, odds: 0.667, wary: 29.4, chase: 1.88, toughness: 0.319, speed: 0.0219,
  gather_after: 149.0}
turtle: {heal_below: 0.467, odds: 0.839, wary: 12.8, chase: 17.0, toughness: 0.492, speed: 0.0571, leash: 20.9,
  alarm: 7.94, patience: 308.0}
gank: {heal_below: 0.354, odds: 0.705, wary: 16.3, chase: 6.43, toughness: 0.61, speed: 0.0321, roam: 15.9,
  memory: 6.68}
race: {heal_below: 0.161, odds: 0.876, wary: 7.83, chase: 1.68, toughness: 1.44, speed: 0.0218}
dodge: {heal_below: 0.295, odds: 0.746, wary: 9.8, chase: 3.25, toughness: 0.677, speed: 0.083, memory: 5.78,
  commit: 18.8, greed: 0.827}
