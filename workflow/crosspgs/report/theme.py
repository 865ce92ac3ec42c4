"""The look that all figures share."""

import textwrap
from collections.abc import Callable, Iterable
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from crosspgs.core.files import atomic
from crosspgs.core.intervals import Z
from crosspgs.evaluation.names import strategy_colour, strategy_label

# Okabe and Ito's colour-blind-safe palette.
BLUE, ORANGE, PURPLE, GREEN = "#0072B2", "#E69F00", "#CC79A7", "#009E73"
PALETTE = (BLUE, "#D55E00", GREEN, PURPLE, ORANGE, "#56B4E9", "#000000")
PARTIAL_R2 = "Partial r²"
ACCURACY = "Accuracy: signed partial r², with its 95% interval"

_STYLE = {
    "font.size": 8,
    "axes.titlesize": 9,
    "figure.labelsize": 9,
    "figure.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "grid.color": "0.92",
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # A trait's name may hold a dollar sign.
}


def render(
    draw: Callable[[pd.DataFrame], Figure], table: pd.DataFrame, paths: Iterable[Path]
) -> None:
    """Draw a table in the theme, label it if simulated, and save it in each path's format."""
    with mpl.rc_context(_STYLE):
        figure = draw(table)
        labels = [figure.get_suptitle()]
        if table["simulated"].any():
            small = "scaled_down" in table and table["scaled_down"].any()
            labels.append(
                "Simulated data, scaled down from the paper" if small else "Simulated data"
            )
        if any(labels):
            figure.suptitle(" · ".join(filter(None, labels)), x=0.005, ha="left", color="0.35")
        dpi = min(200, 8000 / figure.get_size_inches().max())
        for path in paths:
            with atomic(path) as staged:
                figure.savefig(staged, dpi=dpi, metadata={"CreationDate": None})


def panels(
    rows: int,
    columns: int,
    *,
    size: tuple[float, float] = (2.1, 1.8),
    margin: float = 2.0,
    **sharing: object,
) -> tuple[Figure, np.ndarray]:
    """Return a figure and its rows × columns of axes, with a `margin` for the legend, in inches."""
    figure = Figure((columns * size[0] + margin + 0.4, rows * size[1] + 0.8), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def wrapped(name: str, width: int = 24) -> str:
    """Break a long name over lines."""
    return textwrap.fill(name, width, max_lines=3, placeholder="…")


def shortened(name: str, width: int = 34) -> str:
    """Cut a long name in the middle."""
    return name if len(name) <= width else f"{name[: width // 2 - 1]}…{name[-width // 2 :]}"


def draw_intervals(axes: Axes, places: np.ndarray, rows: pd.DataFrame, colours: list[str]) -> None:
    """Draw each row's `accuracy` as a dot on a level line from `low` to `high`."""
    axes.grid(False)
    if rows["accuracy"].isna().all():
        say(axes, f"Not estimable: {_first_reason(rows)}")
        return
    axes.hlines(places, rows["low"], rows["high"], colours, linewidth=1)
    axes.scatter(rows["accuracy"], places, 14, colours, zorder=3)
    axes.axvline(0, color="0.7", linewidth=0.6)


def calibration_grid(bins: pd.DataFrame, *, rows: str, columns: str, margin: float = 2.0) -> Figure:
    """Draw bins' `observed` against `predicted` in their `colour`, in panels by two keys."""
    down, across = (pd.Index(bins[key].unique()) for key in (rows, columns))
    shape = max(len(down), 1), max(len(across), 1)
    figure, grid = panels(*shape, size=(2.0, 1.9), margin=margin, sharex="row", sharey="row")
    for (row, column, colour), own in bins.groupby([rows, columns, "colour"]):
        style = {"fmt": "o", "color": colour, "elinewidth": 0.7}
        axes = grid[down.get_loc(row), across.get_loc(column)]
        axes.errorbar(own["predicted"], own["observed"], Z * own["se"], **style)
    for axes in grid.flat:
        if axes.has_data():
            middle = np.mean(axes.dataLim.intervalx)
            axes.axline((middle, middle), slope=1, color="0.6", linewidth=0.7, zorder=1)
        else:
            say(axes, "Too few people, or no prediction")
    label_grid(grid, map(str, down), across)
    return figure


def _first_reason(rows: pd.DataFrame) -> str:
    return next(iter(rows["reason"].dropna()), "no result").split(":")[0]


def explain_if_empty(axes: Axes, rows: pd.DataFrame) -> bool:
    """If no value could be estimated, write the reason where the data would be."""
    if rows["partial_r2"].notna().any():
        return False
    say(axes, f"Not estimable: {_first_reason(rows)}")
    axes.set_yticks([])
    return True


def say(axes: Axes, text: str) -> None:
    """Write in the middle of a panel that has nothing to show."""
    axes.text(
        0.5,
        0.5,
        wrapped(text, 20),
        transform=axes.transAxes,
        ha="center",
        va="center",
        color="0.35",
    )


def label_grid(grid: np.ndarray, rows: Iterable[str], columns: Iterable[str]) -> None:
    """Name a grid's rows on the left, and its columns above."""
    for axes, name in zip(grid[:, 0], rows, strict=False):
        axes.set_ylabel(wrapped(name))
    for axes, name in zip(grid[0], columns, strict=False):
        axes.set_title(wrapped(name))


def training_legend(figure: Figure, table: pd.DataFrame, title: str, **names: str) -> None:
    """Add a legend of the table's strategies, some perhaps under other `names`."""
    handles = [
        Line2D([], [], color=strategy_colour(training), marker="o")
        for training in table["training"].unique()
    ]
    labels = [wrapped(names.get(each, strategy_label(each))) for each in table["training"].unique()]
    if handles:
        figure.legend(handles, labels, loc="outside right center", title=title)


def over_folds(table: pd.DataFrame, keys: list[str], **more: tuple[str, str]) -> pd.DataFrame:
    """Return the mean and range of partial r² over folds, and why any fold is missing."""
    grouped = table.groupby([*keys, "simulated"], dropna=False, sort=False)
    summaries = {"partial_r2": "mean", "low": "min", "high": "max", "n_folds": "count"}
    columns = {name: ("partial_r2", how) for name, how in summaries.items()}
    return grouped.agg(**columns, **more, reason=("reason", "first")).reset_index()


def fold_range(rows: pd.DataFrame) -> np.ndarray:
    """Return the error bars that `over_folds` describes."""
    return np.abs([rows["partial_r2"] - rows["low"], rows["high"] - rows["partial_r2"]])
