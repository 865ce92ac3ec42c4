"""The time and memory of `train` with outside GWAS. Run it on a quiet machine."""

import tempfile
import time
from pathlib import Path

import click
import numpy as np

import crosspgs
from array_genome import GROUPS
from cohorts import LD, MINORITY, cohort_file
from crosspgs.core.scores import LinearScore
from crosspgs.core.seeds import stream
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.linalg.scoring import apply_scores
from outside import write_once
from timing import CROSSPGS, run_timed
from trials import Trials, command_group, print_table

main = command_group(__doc__)
SIZES = {"AFR": 30_000, "EAS": 100_000, "EUR": 400_000}  # Of the GWAS in `large`.


@main.command()
@click.pass_obj
def ldpred2(trials: Trials) -> None:
    """The first polygenic trait of `outside.py gwas`, from nothing and on one thread each."""
    bench, trait, trials.threads = trials.bench, trials.traits(["polygenic"])[0], 1
    outside = {"gwas": {"EUR": bench.gwas(trait, "EUR")}, "ld": {"EUR": bench.bed("ld_eur")}}
    with tempfile.TemporaryDirectory(dir=bench.folder) as name:
        folder, steps = Path(name), {}
        for fileset, group in zip(("ld_eur", "train_afr"), GROUPS, strict=True):
            peer = trials.ldpred2(fileset, group, folder)
            steps[f"LDpred2, {group} LD"] = peer.ld()
            steps[f"LDpred2, {group} chains"] = peer.fit(bench.gwas(trait, group))
    start = time.perf_counter()
    trials.train(trait, "train_afr", **outside)
    ours = time.perf_counter() - start
    seconds = {step: float(times["seconds"]) for step, times in steps.items()}
    seconds |= {"LDpred2-multi, in all": sum(seconds.values()), "train": ours}
    rows = [
        {"Step": k, "Seconds": f"{s:.0f}", "× train's": f"{s / ours:.1f}"}
        for k, s in seconds.items()
    ]
    print_table(rows)


@main.command()
@click.option("--people", default=5000, show_default=True)
@click.option("--variants", default=1_200_000, show_default=True)
@click.pass_obj
def large(trials: Trials, people: int, variants: int) -> None:
    """Three GWAS and a cohort of three groups, whose people give the LD."""
    bed, rng = cohort_file(people, variants), stream(1, "large")
    genotypes, folder = crosspgs.open_genotypes(bed), trials.bench.folder / bed.stem
    labels = np.where(np.arange(people) < people / 2, "EAS", "EUR")
    labels[: 32 * round(MINORITY * -(-people // 32))] = "AFR"
    causal = np.sort(rng.choice(variants, variants // 100, replace=False))
    truth = LinearScore(causal, rng.normal(size=len(causal)), means=np.zeros(len(causal)))
    [genetic] = apply_scores(genotypes, None, [truth])
    sd = genetic[labels == "EUR"].std() * np.sqrt(2)  # The trait's, for an h² of 0.5.
    y = genetic / sd + rng.normal(size=people) / np.sqrt(2)
    table = write_once(folder / "traits.tsv", genotypes.samples[["IID"]].assign(group=labels, y=y))
    command = ["train", f"--genotypes={bed}", f"--phenotypes={table}", "--trait=y", "--group=group"]
    for label, n in SIZES.items():
        if not (path := folder / f"{label}.tsv").exists():
            effects = np.bincount(causal, truth.effects / sd, variants)
            write_gwas(path, genotypes, np.flatnonzero(labels == label), effects, n)
        command += ["--gwas", f"{label}={path}"]
    with tempfile.TemporaryDirectory(dir=folder) as out:
        print_table([run_timed(*CROSSPGS, *command, "--out", f"{out}/m").row()])


def write_gwas(
    path: Path, genotypes: Genotypes, samples: np.ndarray, effects: np.ndarray, n: int
) -> None:
    """Write what a GWAS of n other people would find, if they had the LD of these."""
    matrix, rng = GenotypeMatrix(genotypes, Layout(samples)), stream(1, "large", path.name)
    covariance_with_y, size = np.zeros(len(matrix)), 64 * LD["array"].words
    # Each region has noise of its own. Shared noise would add up in these very people's scores.
    for region in np.split(np.arange(len(matrix)), range(size, len(matrix), size)):
        [y] = matrix.combine(effects[None, region], region)[:, matrix.layout.slots]
        y += rng.normal(size=len(samples)) * np.sqrt(len(samples) / n)
        centred = matrix.layout.spread((y - y.mean())[None])
        covariance_with_y[region] = matrix.correlate(centred, region)[0] / len(samples)
    variances = np.maximum(matrix.moments()[1][0] ** 2 / len(samples), 1e-6)
    names = {"chrom": "chromosome", "pos": "base_pair_location", "id": "rsid"}
    names |= {"alt": "effect_allele", "ref": "other_allele"}
    table = (
        genotypes.variants[list(names)]
        .rename(columns=names)
        .assign(
            beta=covariance_with_y / variances,
            standard_error=1 / np.sqrt(n * variances),
            effect_allele_frequency=matrix.means / 2,
            n=n,
        )
    )
    write_once(path, table)


if __name__ == "__main__":
    main()
