# Tuned by `npcbrain arena tune --style all`. league/squad.py and styles.py read them.
split: {heal_below: 0.31, wary: 8.82, toughness: 0.897, speed: 0.149}
skirmish: {heal_below: 0.458, odds: 0.936, wary: 11.2, chase: 4.58, toughness: 0.982, speed: 0.112}
deathball: {heal_below: 0.356, odds: 1.13, wary: 15.3, chase: 2.69, toughness: 0.879, speed: 0.016, gather_after: 275.0}
turtle: {heal_below: 0.379, odds: 0.932, wary: 14.4, chase: 9.2, toughness: 0.637, speed: 0.0401, leash: 18.2,
  alarm: 11.7, patience: 468.0}
gank: {heal_below: 0.297, odds: 0.954, wary: 15.4, chase: 6.12, toughness: 0.741, speed: 0.029, roam: 17.3,
  memory: 5.39}
race: {heal_below: 0.136, odds: 1.1, wary: 10.3, chase: 1.71, toughness: 1.55, speed: 0.0195}
dodge: {heal_below: 0.452, odds: 1.23, wary: 16.1, chase: 3.17, toughness: 0.901, speed: 0.0748, memory: 5.38,
  commit: 14.1, greed: 0.574}
