# F's weights, fitted to 6,700 staged fights by `arena label strength`.
gold: 0.00015
base_health: 0.01528
base_attack: 0.24722
skill_health: 0.02521
skill_attack: 0.53274
item_health: 0.01713
item_attack: 0.26839
