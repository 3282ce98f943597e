"""What the add-ons need to know of a brain to tell why it decides as it does."""

from __future__ import annotations

from typing import Any

from npcbrain.brain.heads import output_rules
from npcbrain.brain.record import Record

_MOST_ROWS = 256  # Of a longer table, the view shows only the line.


def about(record: Record) -> dict[str, Any]:
    """All values are texts, or lists and mappings of them."""
    names = record.head.names
    categories = {spec.name: list(spec.values) for spec in record.state if spec.item is None}
    for items in (each.items for each in record.lists):
        owner = record.inputs[items.length].name
        categories |= {f"{owner}.{x.name}": list(x.values) for x in record.fields_of(items)}
    rules: dict[str, dict[str, list[str]]] = {}
    said = [("always", always.then, always.when) for always in record.always]
    said += [("never", output, guard.when) for guard in record.guards for output in guard.barred]
    for word, output, when in said:
        own = rules.setdefault(names[output], {}).setdefault(word, [])
        own.append(f"{word} {names[output]} when {when.text}")
    found: dict[str, Any] = {
        "memory": [spec.name for spec in record.memory],
        "categories": {name: values for name, values in categories.items() if values},
        "requires": {n: x.text for n, x in zip(names, output_rules(record.head), strict=True) if x},
        "rules": rules,
    }
    if (table := record.rows) and len(table.rows) <= _MOST_ROWS:
        found["rows"] = {str(row.line): table.text(row) for row in table.rows}
    if record.side is not None:
        found["side"] = record.side
    return found
