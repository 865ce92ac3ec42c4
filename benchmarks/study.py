"""Time a whole study of one trait, with the default settings. Run it on a quiet machine."""

import re
import shlex
import tempfile
from pathlib import Path

import click
import pandas as pd
import yaml

from array_genome import Bench, folder_option
from cohorts import cohort_file, phenotypes
from timing import CROSSPGS, Cost, run_timed
from trials import print_table

_DONE = re.compile(r"Done in ([\d.]+) s, with ([\d.]+) s of CPU and at most ([\d.]+) GB")


def write_config(
    folder: Path, bed: Path, trait: str, covariates: list[str], **study: object
) -> None:
    """Write study.yaml, for the people.csv beside it. `study` has keys of `reweighting`."""
    cohort = {
        "genotypes": str(bed),
        "phenotypes": "people.csv",
        "simulated": True,
        "covariates": covariates,
        "ancestry": {"column": "group", "majority": "EUR", "minorities": ["AFR"]},
    }
    config = {"cohort": cohort, "traits": [{"name": trait, "type": "quantitative"}]}
    (folder / "study.yaml").write_text(yaml.safe_dump(config | {"reweighting": study}))


def print_steps(logs: Path) -> None:
    """Print what the jobs of each kind took, as their logs have it."""
    jobs = pd.DataFrame(
        [
            ("figures" if "figures" in log.parts else log.name.split(".")[0], *map(float, found))
            for log in logs.rglob("*.log")
            for found in _DONE.findall(log.read_text())
        ],
        columns=["kind", "seconds", "cpu_seconds", "peak_gb"],
    )
    rows = [
        {"Jobs": f"{len(own)} × {kind}"}
        | Cost(own["seconds"].sum(), own["cpu_seconds"].sum(), own["peak_gb"].max()).row()
        for kind, own in jobs.groupby("kind")
    ]
    print_table(sorted(rows, key=lambda row: -float(row["Seconds"])))


@click.group(help=__doc__, chain=True)
def main() -> None:
    """Gather the commands."""


@main.command()
@folder_option
@click.option("--trait", default="polygenic1", show_default=True)
@click.option("--other", help="The command of another version of crosspgs, to set beside this one.")
@click.option("--recommended", default=(False, True), type=bool, multiple=True)
def array(bench: Bench, trait: str, other: str | None, recommended: tuple[bool, ...]) -> None:
    """22,000 people of the array-like genome, without the recommended score and with it."""
    commands, rows = (
        {"This version": CROSSPGS} | ({"Other": shlex.split(other)} if other else {}),
        [],
    )
    for choice in recommended:
        for version, command in commands.items():
            with tempfile.TemporaryDirectory(dir=bench.folder) as name:
                folder = Path(name)
                people = bench.people("train")[["IID", "group", trait]]
                people.to_csv(folder / "people.csv", index=False)
                write_config(folder, bench.bed("train").resolve(), trait, [], recommended=choice)
                cost = run_timed(*command, "run", "--configfile=study.yaml", folder=folder)
                if command is CROSSPGS:
                    print_steps(folder / "results" / "logs")
            rows.append(
                {"Version": version, "recommended": choice} | {"Seconds": f"{cost.seconds:.0f}"}
            )
    print_table(rows)


@main.command()
@click.option("--people", default=50_000, show_default=True)
@click.option("--variants", default=500_000, show_default=True)
@click.option("--causal", default=10_000, show_default=True)
@click.option("--folds", default=5, show_default=True)
def biobank(people: int, variants: int, causal: int, folds: int) -> None:
    """The cohort of biobank.py. Its results are kept, so that a stopped run resumes."""
    bed = cohort_file(people, variants, relatives=0.1)
    if not (folder := bed.with_suffix(f".{causal}.{folds}.study")).exists():
        folder.mkdir()
        table = phenotypes(bed, causal).rename(columns={"pop": "group"})
        table.to_csv(folder / "people.csv", index=False)
        write_config(folder, bed, "y", ["c0", "c1"], folds=folds)
    cost = run_timed(*CROSSPGS, "run", "--configfile=study.yaml", folder=folder)
    print_steps(folder / "results" / "logs")
    click.echo(f"In all: {cost.seconds / 60:.0f} minutes.")


if __name__ == "__main__":
    main()
