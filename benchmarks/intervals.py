"""How often the study's 95% intervals hold the truth, in a cross-validated group of 350."""

import logging
from concurrent.futures import ProcessPoolExecutor

import click
import numpy as np
import pandas as pd

from cohorts import cohort_file, phenotypes
from crosspgs import open_genotypes
from crosspgs.core.cohort import People
from crosspgs.core.scores import LinearScore
from crosspgs.core.strategies import Sources
from crosspgs.core.traits import Kind, Trait
from crosspgs.evaluation.scores import FoldScore
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.linalg.scoring import apply_scores
from crosspgs.methods.lasso.options import SolverOptions
from crosspgs.papers.lehmann.recommending import compare_strategies
from crosspgs.papers.lehmann.reweighting import Fitter
from crosspgs.papers.lehmann.tables import TraitTables
from crosspgs.qc.folds import Split, split_people
from crosspgs.qc.loading import VARIANT_RULES
from crosspgs.qc.training import Fold
from crosspgs.qc.variants import check_variants

POPULATION, N_VARIANTS, N_CAUSAL, N_FOLDS = 100_000, 400, 20, 5
SIZES = {"AFR": 350, "EUR": 1000}
PAPERS = ["majority", "minority", "dual"]
SCORES = [*PAPERS, "recommended"]
COVARIATES = ["c0", "c1", "c2"]


def draw_people(table: pd.DataFrame, seed: int) -> People:
    """Return a study's people, drawn from the population."""
    drawn = [table[table["pop"] == name].sample(n, random_state=seed) for name, n in SIZES.items()]
    chosen = pd.concat(drawn).sort_index()
    return People(
        samples=chosen.index.to_numpy(),
        groups=chosen["pop"].eq("AFR").to_numpy(int),
        group_names=np.array(["EUR", "AFR"]),
        user_covariates=chosen[COVARIATES].to_numpy(),
        user_covariate_names=np.array(COVARIATES),
        pcs=np.empty((len(chosen), 0)),
        age=np.full(len(chosen), np.nan),
        sex=np.full(len(chosen), np.nan),
        families=np.arange(len(chosen)),
        markers=np.empty(0, int),
        n_minorities=1,
    )


def fit_folds(genotypes: Genotypes, people: People, split: Split, seed: int) -> list[FoldScore]:
    """Return each fold's AFR scores, fitted as a study fits them."""
    variants, _ = check_variants(genotypes, people, VARIANT_RULES, threads=1)
    cohort = variants.cohort(genotypes, people)
    options, scores = SolverOptions(threads=1), []
    for number in range(1, N_FOLDS + 1):
        fold = Fold.of(people, split, number, seed)
        fitter = Fitter(genotypes, variants, fold, options)
        papers = [fitter.run(composition=name, minorities=[1], gammas=[0.6])[0] for name in PAPERS]
        scores += [*papers, *compare_strategies(cohort, fold, papers, Sources(), options)]
    return [each for each in scores if each.strategy in SCORES and each.group == "AFR"]


def true_accuracy(genotypes: Genotypes, scores: list[LinearScore], others: pd.DataFrame) -> float:
    """Return what the folds' scores would give if pooled, in thousands of further people."""
    beyond_covariates = others["y"] - 0.3 * others["c0"]
    values = apply_scores(genotypes, others.index.to_numpy(), scores)
    r = [np.corrcoef(beyond_covariates, own)[0, 1] for own in values if np.ptp(own)]
    # A fold with an empty score adds people, but no signal.
    return float(np.mean(r) ** 2 * len(r) / N_FOLDS) if r else 0.0


def repeat(null: bool, seed: int) -> dict[str, bool]:
    """Run one study, and say whether each of its intervals holds the truth."""
    logging.disable(logging.WARNING)
    bed = cohort_file(POPULATION, N_VARIANTS)
    genotypes, table = open_genotypes(bed), phenotypes(bed, N_CAUSAL, seed, h2=0 if null else 0.3)
    people = draw_people(table, seed)
    trait = Trait("y", Kind.QUANTITATIVE, table["y"].to_numpy()[people.samples])
    split = split_people(people, trait, n_folds=N_FOLDS, seed=seed)
    scores = fit_folds(genotypes, people, split, seed)
    others, truths = table.drop(people.samples).query("pop == 'AFR'"), dict.fromkeys(SCORES, 0.0)
    for name in [] if null else SCORES:
        fitted = [each.result.score for each in scores if each.strategy == name]
        truths[name] = true_accuracy(genotypes, list(filter(None, fitted)), others)

    tables = TraitTables(people, split, seed).tables(scores)
    rows = tables["accuracy"].query("test_group == 'AFR'")
    held = {row.training: row.low <= truths[row.training] <= row.high for row in rows.itertuples()}
    pairs = tables["comparisons"].query("test_group == 'AFR' and training == 'recommended'")
    gains = truths["recommended"] - pairs["versus"].map(truths)
    singly = gains.between(pairs["low"], pairs["high"])
    return held | {
        "null": null,
        **dict(zip("recommended − " + pairs["versus"], singly, strict=True)),
        "all three, jointly": gains.between(pairs["joint_low"], pairs["joint_high"]).all(),
        "(a winner is named)": tables["recommendations"].query("group == 'AFR'")["winner"].item(),
    }


@click.command()
@click.option("--repetitions", default=200, show_default=True)
@click.option("--seed", default=2000, show_default=True)
@click.option("--processes", type=int, help="[default: all cores]")
def main(repetitions: int, seed: int, processes: int | None) -> None:
    """Print each interval's coverage, for a heritable trait and for a null one."""
    cohort_file(POPULATION, N_VARIANTS)
    with ProcessPoolExecutor(processes) as pool:
        runs = pool.map(repeat, [False, True] * repetitions, range(seed, seed + 2 * repetitions))
        click.echo(pd.DataFrame(runs).groupby("null").mean().T.to_string())


if __name__ == "__main__":
    main()
