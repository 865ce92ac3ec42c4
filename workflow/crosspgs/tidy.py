"""The tab-separated tables that we write, and read back."""

import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from crosspgs.files import atomic

# Columns of users' names, which stay text even where they read `1`, `NA` or `nan`.
_NAMES = ["trait", "minority", "test_group", "group", "maf_group", "chrom", "id", "reason"]
_FORMULA = re.compile(r"^(?=[=+\-@'])")


def write_table(table: pd.DataFrame, path: str | Path, *, digits: int = 8) -> None:
    """Write atomically. Text that a spreadsheet would run as a formula gets a leading quote."""
    text = table.select_dtypes(["str", "object"])
    guarded = {name: column.replace(_FORMULA, "'", regex=True) for name, column in text.items()}
    table = table.assign(**guarded).rename(columns=lambda name: _FORMULA.sub("'", name))
    with atomic(path) as staged:
        table.to_csv(staged, sep="\t", index=False, float_format=f"%.{digits}g")


def read_table(path: str | Path) -> pd.DataFrame:
    """Read what `write_table` wrote."""
    types = dict.fromkeys(_NAMES, str)
    table = pd.read_csv(path, sep="\t", dtype=types, keep_default_na=False, na_values="")
    text = table.select_dtypes("str")
    return table.assign(**{name: column.str.removeprefix("'") for name, column in text.items()})


def read_tables(paths: Iterable[str | Path]) -> pd.DataFrame:
    """Read several tables as one."""
    tables = [read_table(path) for path in paths]
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
