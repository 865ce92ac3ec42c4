"""The `crosspgs` command. Each command imports what it needs, so that all start at once."""

import logging
import os
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from platformdirs import user_cache_path

from crosspgs import __version__
from crosspgs.caches import cache_folder
from crosspgs.environments import WORKFLOW_ROOT
from crosspgs.errors import ConvergenceError, InputError

if TYPE_CHECKING:
    from crosspgs.genotypes.opening import Genotypes

log = logging.getLogger("crosspgs")


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (InputError, ConvergenceError, OSError) as error:
            raise click.ClickException(str(error)) from None


def _reads_genotypes(command: Callable[..., None]) -> Callable[..., None]:
    formats = "A .bed, .pgen, .bgen, .vcf(.gz) or .bcf; {chrom} for one per chromosome."
    for option in (
        click.option("--threads", type=click.IntRange(1), help="[default: all cores]"),
        click.option("--bgen-sample", type=Path, help="A BGEN's .sample file, if named otherwise."),
        click.option("--bgen-ref", type=click.Choice(["first", "last"]), help="A BGEN's REF."),
        click.option("--genotypes", required=True, help=formats),
    ):
        command = option(command)
    return command


def _open(options: dict[str, Any], out: Path, *inputs: Path | None) -> "Genotypes":
    """Take the genotype options out of `options`. Any converted copy goes beside the output."""
    from crosspgs.genotypes.filesets import find_filesets
    from crosspgs.genotypes.opening import CACHE, open_genotypes

    path, ref, sample = (options.pop(name) for name in ("genotypes", "bgen_ref", "bgen_sample"))
    read = [*filter(None, inputs), *(file for each in find_filesets(path, sample) for file in each)]
    if any(out.resolve().is_relative_to(file.resolve()) for file in read):
        raise InputError(f"{out}: is an input, or inside one. Choose another name for the output.")
    return open_genotypes(path, bgen_ref=ref, bgen_sample=sample, cache=out.parent / CACHE)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def main() -> None:
    """Polygenic scores that work for under-represented ancestries."""
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    if (beside := str(Path(sys.executable).parent)) not in os.environ["PATH"].split(os.pathsep):
        os.environ["PATH"] += os.pathsep + beside  # Set-up may have put plink2 there.


@main.command()
@click.argument("folder", type=Path)
def init(folder: Path) -> None:
    """Write a commented study config, and the SLURM profile, in FOLDER."""
    from crosspgs.study.starting import start_study

    start_study(folder)
    click.echo(f"Edit {folder / 'study.yaml'}. Then, in that folder: crosspgs check study.yaml")


@main.command()
@click.argument("config", type=Path)
def check(config: Path) -> None:
    """List every problem in a study's inputs; or else its counts, jobs, memory and disk."""
    from crosspgs.study.starting import forecast

    click.echo(forecast(config))


@main.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("snakemake_args", nargs=-1, type=click.UNPROCESSED)
def run(snakemake_args: tuple[str, ...]) -> None:
    """Run the workflow in this folder: your study with --configfile, else the demo.

    All arguments go to Snakemake, which by default uses every core and most of the memory.
    """
    from crosspgs.config import load_config

    words = [part for word in snakemake_args for part in word.split("=", 1)]
    for flag, path in pairwise(words):
        if flag in ("--configfile", "--configfiles"):
            load_config(path)  # Snakemake would show a mistake in it as a traceback.
    if (cache := cache_folder()) != user_cache_path("crosspgs"):  # The home may be read-only.
        os.environ |= {"CROSSPGS_CACHE": str(cache), "XDG_CACHE_HOME": str(cache)}
    command = [sys.executable, "-m", "snakemake"]
    elsewhere = any(word.startswith(("--profile", "--executor")) for word in snakemake_args)
    if not elsewhere and "SNAKEMAKE_PROFILE" not in os.environ:
        memory_mb = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 0.8 // 1e6
        command += ["--resources", f"mem_mb={memory_mb:.0f}"]
        command.append(f"--profile={WORKFLOW_ROOT / 'config' / 'profiles' / 'local'}")
    snakefile = WORKFLOW_ROOT / "workflow" / "Snakefile"
    os.execv(sys.executable, [*command, f"--snakefile={snakefile}", *snakemake_args])


@main.command()
@_reads_genotypes
@click.option("--phenotypes", required=True, type=Path, help="A table with an IID column.")
@click.option("--trait", required=True, help="The column to predict.")
@click.option("--binary", is_flag=True, help="The trait is case/control.")
@click.option("--covariates", default="", metavar="A,B", help="Unpenalised columns.")
@click.option("--weights", metavar="COLUMN", help="Each person's weight.")
@click.option("--split", metavar="COLUMN", help="`train` or `val`, in place of a random split.")
@click.option("--build", default="unknown", help="The genome build, for the record.")
@click.option("--seed", default=1, show_default=True, help="Seeds the validation split.")
@click.option("--solver", default="crosspgs", type=click.Choice(["crosspgs", "glum"]))
@click.option("--memory-mb", default=4000, type=click.IntRange(1000), show_default=True)
@click.option("--out", required=True, type=Path, metavar="MODEL", help="A new folder.")
def fit(covariates: str, solver: str, memory_mb: int, out: Path, **options: Any) -> None:
    """Fit one validated LASSO. No relatives are removed, and no PCs are added."""
    from crosspgs.folders import check_destination
    from crosspgs.lasso.reference import reference_python
    from crosspgs.lasso.route import Route, checkpoints_for
    from crosspgs.models.fitting import Request, fit_model

    check_destination(out)
    genotypes, threads = _open(options, out), options.pop("threads")
    names = tuple(name.strip() for name in covariates.split(",") if name.strip())
    glum = reference_python() if solver == "glum" else None
    with checkpoints_for(out) as folder:
        route = Route(glum_python=glum, threads=threads, memory_mb=memory_mb, checkpoints=folder)
        model = fit_model(genotypes, Request(covariates=names, **options), route)
        model.save(out)
    metric, score = model.description["validation"].values()
    click.echo(f"{out}: {len(model.weights):,} variants, validation {metric} {score:.4f}")


@main.command()
@click.option(
    "--model", "models", required=True, multiple=True, type=Path, help="Folder or scoring file."
)
@click.argument("more_models", nargs=-1, type=Path)
@_reads_genotypes
@click.option("--covariates", type=Path, help="A table, for calibrated predictions.")
@click.option("--min-overlap", default=0.75, type=click.FloatRange(0, 1), show_default=True)
@click.option("--out", required=True, type=Path, metavar="FILE.tsv")
def score(models: tuple[Path], more_models: tuple[Path], out: Path, **options: Any) -> None:
    """Apply models or PGS Catalog files to a cohort, in one pass."""
    from crosspgs.models.scoring import open_models, score_models
    from crosspgs.tidy import write_people, write_table

    opened = open_models([*models, *more_models])
    genotypes = _open(options, out, *models, *more_models, options["covariates"])
    scores = score_models(opened, genotypes, **options)
    write_table(scores.matches, out.with_suffix(".matches.tsv"))
    write_people(scores.people, out)


@main.command("map")
@_reads_genotypes
@click.option("--labels", type=Path, help="A table with an IID column.")
@click.option("--label-column", help="Its column of the groups that people can be assigned to.")
@click.option("--population-column", help="Its column of finer populations, for figures.")
@click.option("--variants", type=Path, help="Use only these: a .bim, a .pvar, or a list of IDs.")
@click.option("--build", default="unknown", help="The genome build, for the record.")
@click.option("--pcs", default=40, type=click.IntRange(1, 100), show_default=True)
@click.option("--seed", default=1, show_default=True)
@click.option("--out", required=True, type=Path, metavar="MAP", help="A new folder.")
def make_map(
    variants: Path | None, pcs: int, seed: int, threads: int | None, out: Path, **options: Any
) -> None:
    """Build a map of ancestry from a reference cohort."""
    from crosspgs.ancestry.building import Reference, build_map, shared_variants
    from crosspgs.folders import check_destination

    check_destination(out)
    genotypes = _open(options, out)
    allowed = shared_variants(genotypes, variants) if variants else True
    build_map(Reference(genotypes, **options), allowed, n_pcs=pcs, seed=seed, threads=threads).save(
        out
    )


@main.command()
@click.option("--map", "folder", required=True, type=Path, help="From `crosspgs map`.")
@_reads_genotypes
@click.option("--uncorrected", is_flag=True, help="Do not correct the PCs for shrinkage.")
@click.option("--out", required=True, type=Path, metavar="FILE.tsv")
def project(
    folder: Path, uncorrected: bool, threads: int | None, out: Path, **options: Any
) -> None:
    """Give each person their mapped PCs and ancestry label."""
    from crosspgs.ancestry import projection
    from crosspgs.ancestry.stored import load_map
    from crosspgs.tidy import write_people

    ancestry_map, genotypes = load_map(folder), _open(options, out, folder)
    placed = projection.project(ancestry_map, genotypes, corrected=not uncorrected, threads=threads)
    write_people(placed.table(genotypes), out, digits=7)
