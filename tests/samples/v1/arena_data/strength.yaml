# F's weights, fitted to 7,720 staged fights by `arena label strength`.
gold: 0.00195
base_health: 0.01458
base_attack: 0.12316
skill_health: 0.03187
skill_attack: 0.53658
item_health: 0.02644
item_attack: 0.38907
