"""The `crosspgs` command."""

import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from crosspgs import __version__
from crosspgs.environments import WORKFLOW_ROOT
from crosspgs.errors import ConvergenceError, InputError

log = logging.getLogger("crosspgs")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, ConvergenceError, OSError) as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Polygenic scores that work for under-represented ancestries."""
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)


@main.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("snakemake_args", nargs=-1, type=click.UNPROCESSED)
def run(snakemake_args: tuple[str, ...]) -> None:
    """Run the workflow in this folder: your study with --configfile, else the demo.

    All arguments go to Snakemake, which uses every core unless told otherwise.
    """
    profile = WORKFLOW_ROOT / "config" / "profiles" / "local"
    os.environ.setdefault("SNAKEMAKE_PROFILE", str(profile))
    os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)
    snakefile = WORKFLOW_ROOT / "workflow" / "Snakefile"
    command = [sys.executable, "-m", "snakemake", f"--snakefile={snakefile}", *snakemake_args]
    os.execv(sys.executable, command)


@main.command()
@click.option("--genotypes", required=True, help="A .bed or .pgen; {chrom} for one per chromosome.")
@click.option("--phenotypes", required=True, type=Path, help="A table with an IID column.")
@click.option("--trait", required=True, help="The column to predict.")
@click.option("--binary", is_flag=True, help="The trait is case/control.")
@click.option("--covariates", default="", metavar="A,B", help="Unpenalised columns.")
@click.option("--weights", metavar="COLUMN", help="Each person's weight.")
@click.option(
    "--split", metavar="COLUMN", help="`train` or `val`, in place of a random 80/20 split."
)
@click.option("--build", default="unknown", help="The genome build, for the record.")
@click.option("--seed", default=1, show_default=True, help="Seeds the validation split.")
@click.option(
    "--solver", default="crosspgs", type=click.Choice(["crosspgs", "glum"]), show_default=True
)
@click.option("--threads", type=click.IntRange(1), help="[default: all cores]")
@click.option(
    "--out", required=True, type=Path, metavar="MODEL", help="A new folder for the model."
)
def fit(covariates: str, solver: str, threads: int | None, out: Path, **options: Any) -> None:
    """Fit one validated LASSO. No relatives are removed, and no PCs are added."""
    # Imported here so that the other commands start at once.
    from crosspgs.lasso.reference import reference_python
    from crosspgs.lasso.validated import Route
    from crosspgs.models.fitting import Request, fit_model
    from crosspgs.models.stored import check_destination

    check_destination(out)
    names = tuple(name.strip() for name in covariates.split(",") if name.strip())
    route = Route(glum_python=reference_python() if solver == "glum" else None, threads=threads)
    model = fit_model(Request(covariates=names, **options), route)
    model.save(out)
    metric, score = model.description["validation"].values()
    click.echo(f"{out}: {len(model.weights):,} variants, validation {metric} {score:.4f}")
