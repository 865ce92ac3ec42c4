"""Who is in a study: the checks on people, none of which sees a trait."""

from typing import Any

import numpy as np
import pandas as pd

from crosspgs.core.cohort import People
from crosspgs.core.errors import InputError
from crosspgs.core.seeds import stream
from crosspgs.core.threads import Workers, thread_pool
from crosspgs.io.genotypes.metadata import AUTOSOMES
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.io.phenotypes import Phenotypes
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from crosspgs.linalg.pca import principal_components
from crosspgs.linalg.products import missing_per_person
from crosspgs.qc.inputs import describe_people, n_minorities, open_phenotypes
from crosspgs.qc.markers import choose_markers
from crosspgs.qc.relatedness import check_relatives
from crosspgs.qc.sample_flow import SampleFlow
from crosspgs.qc.sex import sex_mismatches

_MAPPED_PCS = 10
_PCA_MEMORY = 1 << 29


def check_people(
    genotypes: Genotypes,
    cohort: dict[str, Any],
    *,
    seed: int,
    threads: int | None = None,
    mapped: tuple[list[str], np.ndarray] | None = None,
    phenotypes: Phenotypes | None = None,
) -> tuple[People, pd.DataFrame]:
    """Apply the `cohort` section of a config, and return the people and their sample flow.

    `mapped` is everyone's label and PCs on a map, for a config that takes them from there.
    `phenotypes` is the section's table, if it is open already.
    """
    ids, rules = genotypes.ids, cohort["people"]
    phenotypes = phenotypes or open_phenotypes(cohort, ids, [])
    known = describe_people(phenotypes, ids, cohort, mapped[0] if mapped else None)
    covariates, pcs = _columns(known.covariates, len(ids)), _columns(known.pcs, len(ids))
    if mapped and cohort["pcs"] == "map":
        pcs = mapped[1][:, :_MAPPED_PCS]
    age, sex, names = np.array(known.age), np.array(known.sex), known.group_names

    flow = SampleFlow(np.array(known.groups), names, rules["max_loss"])
    flow.drop("not in the phenotype table", ~np.array(known.in_table))
    if not cohort["ancestry"]["keep_others"]:
        flow.drop("outside the study's groups", flow.groups == len(names) - 1)
    flow.drop("listed exclusions", np.array(known.excluded)[flow.samples])
    flow.drop("missing covariates", np.isnan(np.c_[covariates, pcs][flow.samples]).any(axis=1))
    with thread_pool(threads) as workers:
        _check_calls(genotypes, flow, rules["max_missing"], workers)
        _check_sex(genotypes, flow, sex)
        markers, n_before = choose_markers(genotypes, flow.samples, workers), len(flow.samples)
        families = check_relatives(genotypes, flow, markers, rules["max_kinship"], workers)
        if len(flow.samples) < n_before:  # So that those who were dropped leave no trace.
            markers = choose_markers(genotypes, flow.samples, workers)
        pcs = pcs[flow.samples]
        if isinstance(cohort["pcs"], int) and cohort["pcs"]:
            pcs = own_pcs(genotypes, flow.samples, markers, cohort["pcs"], seed, workers)
    has_others = bool((flow.groups == len(names) - 1).any())
    people = People(
        flow.samples,
        flow.groups,
        group_names=np.array(names if has_others else names[:-1]),
        user_covariates=covariates[flow.samples],
        user_covariate_names=np.array(list(known.covariates), str),
        pcs=pcs,
        age=age[flow.samples],
        sex=sex[flow.samples],
        families=families,
        markers=markers,
        n_minorities=n_minorities(cohort),
        has_others=has_others,
        sex_is_covariate=known.sex_is_covariate,
    )
    return people, flow.table()


def own_pcs(
    genotypes: Genotypes,
    samples: np.ndarray,
    markers: np.ndarray,
    count: int,
    seed: int,
    workers: Workers,
) -> np.ndarray:
    """Return some people's first PCs."""
    if not len(markers):
        raise InputError(f"{genotypes.name}: no common variant for PCs. Ask for 0 PCs.")
    matrix = GenotypeMatrix(
        genotypes, Layout(samples), markers, workers=workers, memory=_PCA_MEMORY
    )
    return principal_components(matrix, count, stream(seed, "pcs"))


def _columns(named: dict[str, list[float]], n_people: int) -> np.ndarray:
    return np.reshape(list(named.values()), (-1, n_people)).T


def _check_calls(
    genotypes: Genotypes, flow: SampleFlow, max_missing: float, workers: Workers
) -> None:
    variants = np.flatnonzero(genotypes.variants["chrom"].isin(AUTOSOMES))
    if not len(variants):
        raise InputError(
            f"{genotypes.name}: no variant is on chromosomes 1 to 22. Check the chromosome column."
        )
    missing = missing_per_person(genotypes, flow.samples, variants, workers)
    incomplete = missing > max_missing * len(variants)
    flow.drop("missing calls", incomplete, remedy="Check the genotypes or raise max_missing")


def _check_sex(genotypes: Genotypes, flow: SampleFlow, sex: np.ndarray) -> None:
    mismatched = sex_mismatches(genotypes, flow.samples, flow.groups, sex[flow.samples])
    if mismatched is None:
        flow.skip("sex mismatch", "needs reported sex, and common variants along chromosome X")
    else:
        flow.drop("sex mismatch", mismatched, remedy="Check that the IDs and the sexes line up")
