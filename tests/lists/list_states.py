"""Fights with a list of enemies, and who a scripted player attacks in them."""

import csv
import json
from random import Random


def fights(count, least=0, most=5, seed=0):
    dice = Random(seed)

    def enemy():
        kind = dice.choice(["orc", "elf", "bat"])
        return {"distance": dice.randrange(121) / 4, "hp": dice.randint(0, 100), "class": kind}

    return [
        {"hp": dice.randint(0, 100), "enemies": [enemy() for _ in range(dice.randint(least, most))]}
        for _ in range(count)
    ]


def nearest(state):
    distances = [enemy["distance"] for enemy in state["enemies"]]
    return distances.index(min(distances)) if distances else None


def played(count, **options):
    return [
        state | {"action": "flee" if state["hp"] < 30 else "attack", "target": nearest(state)}
        for state in fights(count, **options)
    ]


def write_json(path, rows):
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


def write_csv(path, rows):
    fields = ["distance", "hp", "class"]
    columns = ["hp", *(f"enemies.{n}.{x}" for n in range(5) for x in fields), "action", "target"]
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns, extrasaction="ignore")
        writer.writeheader()
        for row in rows:
            items = enumerate(row["enemies"])
            writer.writerow(row | {f"enemies.{n}.{x}": own[x] for n, own in items for x in fields})
    return path
