"""Numbers that are written with a unit or as a percentage."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from npcbrain.brain.fields import Flags
from npcbrain.tasks.tables.cells import NO_WORD, Column, column_of
from npcbrain.tasks.tables.spelling import PARTS_OF_ONE, QUANTITY

# A mix of these is a slip. A mix of other endings, as in 5A, 2B or 1st, 2nd, is a set of names.
_USUAL_UNIT = re.compile(
    r"[%‰$€£¥]|°[cf]?|[mck]?m|in|ft|yd|mi|px|m?s|sec|min|h|k?g|lbs?|m/s|km/h|[mk]ph|deg|rad|[hmx]p"
    r"|hz|fps|f"
)


@dataclass(frozen=True)
class Quantities:
    column: Column  # with numbers in place of the words that have the unit
    unit: str  # that of most rows
    form: str  # how a number is written with it: "{} m"
    others: Flags  # [rows]: the number has another unit, or none


def _unit(prefix: pl.Expr, suffix: pl.Expr) -> pl.Expr:
    """Letter case and a plural's s do not count."""
    return (prefix + suffix.fill_null("")).str.to_lowercase().str.replace(r"^([a-z]{3,})s$", "$1")


def read_quantities(
    column: Column, mark: str = ".", separator: str | None = None
) -> Quantities | None:
    """None unless most of the column's words are numbers with a unit. `mark` is the usual one."""
    if not column.words:
        return None
    parts = pl.Series(column.words).str.extract_groups(f"^{QUANTITY}$").struct.unnest()
    parts = parts.select(
        number=pl.nth(0) + pl.nth(2), unit=_unit(pl.nth(1), pl.nth(3)), count=column.counts()
    )
    units = parts.drop_nulls().group_by("unit", maintain_order=True).agg(pl.col("count").sum())
    worded = int((column.codes != NO_WORD).sum() - column.blanks().sum())
    if 2 * units["count"].sum() <= worded:
        return None
    unit = units.sort("count", descending=True, maintain_order=True)["unit"][0]
    own = (parts["unit"] == unit).fill_null(False).to_numpy()
    foreign = (parts["unit"] != unit).fill_null(False).to_numpy()
    # Zero needs no unit. Beside percentages, a fraction is what a spreadsheet would take it for.
    plain = np.abs(np.nan_to_num(column.numbers)) > (1 if unit in PARTS_OF_ONE else 0)
    plain &= unit != "f"  # which is no unit, but C's mark of a float
    others = plain | np.append(foreign, False)[column.codes]
    example = int(own.argmax())
    form = column.words[example].replace(parts["number"][example].lstrip("+-−"), "{}", 1)
    form = form.replace("-", "").replace("+", "").replace("−", "")
    many = parts["number"].n_unique() > 12 or parts["number"].str.contains(r"[.,]").any()
    if " " not in form and not many and unit not in PARTS_OF_ONE:
        # A few whole numbers with letters on them may be names: 9mm and 12ga; 1h, 2h and bow.
        odd = not all(map(_USUAL_UNIT.fullmatch, units["unit"]))
        unnumbered = worded - int(units["count"].sum())
        if (odd and (own.sum() < 2 or others.any())) or unnumbered >= max(2, worded / 10):
            return None
    read = column_of(parts["number"], mark, separator)
    amounts = np.where(own, read.numbers / PARTS_OF_ONE.get(unit, 1.0), np.nan)
    doubt = column.doubt
    if read.doubt and not doubt:
        doubt = (int((column.codes == read.doubt[0]).argmax()), column.words[read.doubt[0]])
    numbers = column.spread(amounts)
    codes = np.where(np.isnan(numbers), column.codes, NO_WORD).astype(np.int32)
    plainer = replace(column, numbers=numbers, codes=codes, doubt=doubt)
    return Quantities(plainer.keep(np.ones(len(numbers), bool)), unit, form, others)
