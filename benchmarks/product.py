"""Time each step of the product at a usual size and at ten times it, beside any peer."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import pandas as pd

import commands
import steps
from problems import FOLDER

STEPS: dict[str, Callable[[int, Path], steps.Timing]] = {
    "qc": steps.quality_control,
    "kinship": steps.kinship,
    "pca": steps.pca,
    "linear": partial(steps.fit, "gaussian", 300),
    "logistic": partial(steps.fit, "binomial", 300),
    "sparse": partial(steps.fit, "gaussian", 10),
    "polygenic": partial(steps.fit, "gaussian", 5000),
    "gwas": steps.gwas,
    "clumping": steps.clumping,
    "evaluation": steps.evaluation,
    "project": commands.projection,
    "score": commands.scoring,
    "train": commands.training,
    "check": commands.checking,
    "dry-run": commands.planning,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(STEPS)))
def main(names: tuple[str, ...]) -> None:
    """Print seconds on two threads for NAMES (default: all), as a Markdown table."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    subprocess.run([sys.executable, "-m", "crosspgs.warmup"], check=True)
    rows = []
    for name in names or STEPS:
        for scale in (1, 10):
            with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
                timing = STEPS[name](scale, Path(folder))
            row = {"Step": name, "Size": timing.size, "Ours, s": f"{timing.ours:.2f}"}
            if timing.peer:
                row |= {
                    "Peer": timing.peer,
                    "Peer, s": f"{timing.theirs:.2f}",
                    "Ratio": f"{timing.theirs / timing.ours:.1f}",
                }
            rows.append(row | {"Note": timing.note})
            click.echo(rows[-1], err=True)
    click.echo(pd.DataFrame(rows).fillna("").to_markdown(index=False, disable_numparse=True))


if __name__ == "__main__":
    main()
