# F's weights, fitted to 7,220 staged fights by `arena label strength`.
gold: 2.0e-05
base_health: 0.01932
base_attack: 0.27283
skill_health: 0.03173
skill_attack: 0.5334
item_health: 0.02068
item_attack: 0.30848
