# Tuned by `npcbrain arena tune --style all`. league/squad.py and styles.py read them.
split: {heal_below: 0.401, wary: 7.98, toughness: 1.14, speed: 0.122}
skirmish: {heal_below: 0.438, odds: 0.968, wary: 7.8, chase: 2.08, toughness: 1.18, speed: 0.106}
deathball: {heal_below: 0.339, odds: 0.831, wary: 22.2, chase: 1.91, toughness: 0.171, speed: 0.0186,
  gather_after: 278.0}
turtle: {heal_below: 0.422, odds: 0.904, wary: 12.8, chase: 25.1, toughness: 0.47, speed: 0.0435, leash: 21.9,
  alarm: 12.8, patience: 377.0}
gank: {heal_below: 0.396, odds: 0.834, wary: 14.3, chase: 4.44, toughness: 0.352, speed: 0.0359, roam: 18.8,
  memory: 8.83}
race: {heal_below: 0.358, odds: 0.757, wary: 9.15, chase: 0.869, toughness: 0.639, speed: 0.0124}
dodge: {heal_below: 0.308, odds: 0.89, wary: 12.3, chase: 3.75, toughness: 0.4, speed: 0.0606, memory: 9.18,
  commit: 37.5, greed: 1.97}
