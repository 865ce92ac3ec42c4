"""The tab-separated tables that we write, and read back."""

import gzip
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.core.files import atomic

# Columns of users' names, which stay text even where they read `1`, `NA` or `nan`.
_NAMES = ["trait", "minority", "test_group", "group", "maf_group", "chrom", "id", "reason"]
_NAMES += ["effect_allele", "other_allele", "note", "scenario", "view", "largest_group"]
_ROWS_AT_ONCE = 10_000
_FORMULA_STARTS = "=+-@'"
_FORMULA = re.compile(rf"^(?=[{re.escape(_FORMULA_STARTS)}])(?!-\d*$)")


def write_table(table: pd.DataFrame, path: str | Path, *, digits: int = 8) -> None:
    """Write atomically. Text that a spreadsheet would run as a formula gets a leading quote."""
    with atomic(path) as staged:
        _guarded(table).to_csv(staged, sep="\t", index=False, float_format=f"%.{digits}g")


def write_long_table(table: pd.DataFrame, path: str | Path, *, digits: int = 10) -> None:
    """Do the same for millions of numbers, five times as fast. No text may hold a tab."""
    opener = gzip.open if Path(path).suffix == ".gz" else open
    with atomic(path) as staged, opener(staged, "wt", encoding="utf-8") as stream:
        stream.writelines(as_lines(_guarded(table), digits))


def as_lines(table: pd.DataFrame, digits: int) -> Iterator[str]:
    """Yield the header and each row, separated by tabs, with text exactly as it is."""
    yield "\t".join(table.columns) + "\n"
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table[start : start + _ROWS_AT_ONCE]
        formatted = (_formatted(column, f"%.{digits}g") for _, column in part.items())
        formats, columns = zip(*formatted, strict=True)
        yield from map(("\t".join(formats) + "\n").__mod__, zip(*columns, strict=True))


def _formatted(column: pd.Series, number: str) -> tuple[str, list[object]]:
    """Return a column's format and values. What is missing is left blank."""
    form = number if column.dtype.kind == "f" else "%s"
    if not column.hasnans:
        return form, column.tolist()
    cells = zip(column.tolist(), column.isna(), strict=True)
    return "%s", ["" if missing else form % value for value, missing in cells]


def _guarded(table: pd.DataFrame) -> pd.DataFrame:
    guarded = {
        name: table[name].replace(_FORMULA, "'", regex=True)
        for name in _columns_with_start(table, _FORMULA_STARTS)
    }
    return table.assign(**guarded).rename(columns=lambda name: _FORMULA.sub("'", name))


def read_table(path: str | Path, rows: int | None = None) -> pd.DataFrame:
    """Read what `write_table` wrote, checking any expected number of `rows`."""
    types = dict.fromkeys(_NAMES, str)
    table = pd.read_csv(path, sep="\t", dtype=types, keep_default_na=False, na_values="")
    if rows is not None and (len(table) != rows or not Path(path).read_bytes().endswith(b"\n")):
        raise ValueError(f"{Path(path).name} is cut short")
    quoted = _columns_with_start(table, "'")
    return table.assign(**{name: table[name].str.removeprefix("'") for name in quoted})


def _columns_with_start(table: pd.DataFrame, starts: str) -> list[str]:
    """Name the columns in which a cell starts with one of some characters, at little cost."""
    text = table.select_dtypes(["str", "object"])
    firsts = {name: text[name].to_numpy().astype("U1") for name in text}
    return [name for name, own in firsts.items() if np.isin(own, list(starts)).any()]


def read_tables(paths: Iterable[str | Path]) -> pd.DataFrame:
    """Read several tables as one."""
    tables = [read_table(path) for path in paths]
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
