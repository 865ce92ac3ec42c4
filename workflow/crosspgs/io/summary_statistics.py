"""Reading GWAS summary statistics, in whichever program's layout."""

import logging
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from crosspgs.core.intervals import Z
from crosspgs.io.delimited import DelimitedFile
from crosspgs.io.effect_columns import Places, assign_roles
from crosspgs.io.effect_tables import (
    VARIANT_NUMBERS,
    VARIANT_TEXTS,
    Rows,
    gather,
    open_effects,
    require,
    without_repeats,
)
from crosspgs.io.gwas_vcf import GwasVcf
from crosspgs.io.headers import plain
from crosspgs.io.p_values import SMALLEST_SAFE, log10_of_text, log10_of_z, z_of_log10
from crosspgs.io.values import MISSING

log = logging.getLogger(__name__)

_NUMBERS = [*VARIANT_NUMBERS, "beta", "odds_ratio", "se", "ci_lower", "ci_upper", "z", "p"]
_NUMBERS += ["log10_p", "n", "n_cases", "n_controls", "n_effective", "half_n_effective", "info"]
# Programs write the smallest normal or subnormal float for a p-value that underflows.
_FLOOR, _UNDERFLOW = 307.6, 323.4  # As −log10 p.
_COMPLEMENT = str.maketrans("ACGT", "TGCA")


def read_summary(
    path: str | Path,
    columns: Mapping[str, str] | None = None,
    *,
    n: float | None = None,
    ancestry: str | None = None,
) -> pd.DataFrame:
    """Read the variants that have a signed effect and a measure of its significance.

    Args:
        columns: Header names by role, for any that cannot be told from the header.
        n: The sample size, wherever the file has none.
        ancestry: Chooses among the populations of a Pan-UKB file.

    Returns:
        chrom, pos, id, effect_allele, other_allele, frequency, beta, se, z, log10_p (−log10 p), n
        and info. What is unknown is "", a position of 0, or NaN; z and log10_p are always known.
        Given cases and controls, n is the effective 4 / (1/cases + 1/controls).
    """
    file = open_effects(Path(path), columns or {}, is_score=False)
    if GwasVcf.describes(file):
        study = GwasVcf(file, columns or {})
        blocks, places, names = study.blocks(), study.places, study.names
        case_share = study.case_share
    else:
        blocks, places = file.blocks(), _places(file, columns or {}, ancestry)
        names, case_share = file.header.names, np.nan
    parts = (Rows(file.path, names, block, places, _NUMBERS) for block in blocks)
    table = gather(_usable(rows, _sample_sizes(rows, n or np.nan, case_share)) for rows in parts)
    effect_allele = names[places["effect_allele"]]
    log.info("%s: %d variants, with effects for %s.", path, len(table), effect_allele)
    return without_repeats(table, "z") if len(table) else _empty()


def _places(file: DelimitedFile, named: Mapping[str, str], ancestry: str | None) -> Places:
    names = [plain(name) for name in file.header.names]
    found = assign_roles(file.path, file.header.names, named, ancestry)
    places = {role: found[role] for role in (*VARIANT_TEXTS, *_NUMBERS) if role in found}
    places |= {name: names.index(name) for name in ("test", "strand") if name in names}
    require(file, places, "id", "pos")
    require(file, places, "id", "chrom")
    require(file, places, "beta", "odds_ratio", "z")
    if "ci_lower" not in places or "ci_upper" not in places:
        require(file, places, "se", "p", "log10_p", "z")
    return places


def _empty() -> pd.DataFrame:
    types = {"chrom": str, "pos": int, "id": str, "effect_allele": str, "other_allele": str}
    numbers = dict.fromkeys(("frequency", "beta", "se", "z", "log10_p", "n", "info"), float)
    return pd.DataFrame({name: pd.Series(dtype=kind) for name, kind in (types | numbers).items()})


def _usable(rows: Rows, n: np.ndarray) -> dict[str, np.ndarray]:
    table = rows.variants()
    reverse = rows.codes("strand", lambda strands: strands == "-")
    for name in ("effect_allele", "other_allele"):
        table[name][reverse] = [each.translate(_COMPLEMENT)[::-1] for each in table[name][reverse]]
    table |= _statistics(rows, table["frequency"], n) | {"n": n, "info": rows.numbers("info")}
    # plink also lists the tests of its covariates, and REGENIE those of other models.
    additive = rows.codes("test", lambda tests: tests.str.fullmatch("|ADD|ADD-WGR-.*"))
    usable = additive & np.isfinite(table["z"]) & (table["effect_allele"] != "")
    return table if usable.all() else {name: values[usable] for name, values in table.items()}


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _statistics(rows: Rows, frequency: np.ndarray, n: np.ndarray) -> dict[str, np.ndarray]:
    """Return beta, se, z and log10_p, each from the others where the file lacks it."""
    beta, se = _effects(rows)
    # Beside a beta, a z may be unsigned; and it is often written with more digits.
    z = rows.numbers("z")
    signed = np.where(np.abs(beta) > 0, np.copysign(z, beta), z)
    z = _first_known(np.where(z == 0, np.nan, signed), beta / se, z)

    log10_p, is_bound = _log10_p(rows)
    by_z = np.isfinite(z) & (is_bound | np.isnan(log10_p))
    log10_p[by_z] = np.fmax(_first_known(log10_p[by_z]), log10_of_z(z[by_z]))
    log10_p[np.isinf(log10_p)] = _UNDERFLOW
    by_p = np.isnan(z)
    z[by_p] = np.sign(beta[by_p]) * z_of_log10(log10_p[by_p])

    # With z alone, the effect is in trait SDs: the slope of a correlation of z / √(n + z²).
    standardised = 1 / np.sqrt(2 * frequency * (1 - frequency) * (n + z**2))
    se = _first_known(se, _positive(beta / z), np.where(np.isnan(beta), standardised, np.nan))
    return {"beta": _first_known(beta, z * se), "se": se, "z": z, "log10_p": log10_p}


def _effects(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Return beta and its standard error, as written or from a ratio and a 95% interval."""
    ratio, lower, upper = map(rows.numbers, ("odds_ratio", "ci_lower", "ci_upper"))
    rows.refuse("odds_ratio", ratio < 0, "but a ratio cannot be negative")
    width = np.where(np.isnan(ratio), upper - lower, np.log(upper / lower))
    se = _first_known(_positive(rows.numbers("se")), _positive(width / (2 * Z)))
    return _first_known(rows.numbers("beta"), np.log(ratio)), se


def _positive(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, values, np.nan)


def _first_known(*options: np.ndarray) -> np.ndarray:
    """Return, for each row, the first finite value."""
    values = np.full(len(options[0]), np.nan)
    for option in reversed(options):
        values = np.where(np.isfinite(option), option, values)
    return values


def _log10_p(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Return −log10 p, and mark where it is only a bound, as with `0` or `<2e-16`."""
    logged = np.abs(rows.numbers("log10_p"))  # METAL's has the other sign.
    if "p" not in rows or not np.isnan(logged).any():
        return logged, np.isinf(logged)
    p = rows.numbers("p") if rows.is_plain("p") else np.zeros(len(logged))
    if (p < 0).any() and not (p > 0).any():  # Pan-UKB's first release has ln p under this name.
        return _first_known(logged, -p / np.log(10)), np.zeros(len(p), bool)
    log10_p, is_bound = -np.log10(p) + 0.0, p < 0
    if (in_text := (p >= 0) & (p < SMALLEST_SAFE)).any():
        cells = rows.text("p")[in_text]
        read = [np.nan if cell.lower() in MISSING else log10_of_text(cell) for cell in cells]
        log10_p[in_text] = [-1 if value is None else value for value in read]
        is_bound[in_text] = [cell.startswith(("<", "≤")) for cell in cells]
    rows.refuse("p", (log10_p < -1e-6) | (p < 0), "which is not a p-value")
    is_bound |= np.isinf(log10_p) | ((log10_p > _FLOOR) & (log10_p < _UNDERFLOW))
    return np.where(np.isnan(logged), np.abs(log10_p), logged), is_bound & np.isnan(logged)


@np.errstate(divide="ignore", invalid="ignore")
def _sample_sizes(rows: Rows, fallback: float, case_share: float) -> np.ndarray:
    total = rows.numbers("n")
    cases = _first_known(rows.numbers("n_cases"), case_share * total)
    controls = _first_known(rows.numbers("n_controls"), total - cases)
    stated = rows.numbers("n_effective"), 2 * rows.numbers("half_n_effective")
    options = *stated, 4 * cases * controls / (cases + controls), total
    return _first_known(*map(_positive, options), np.full(len(total), fallback))
