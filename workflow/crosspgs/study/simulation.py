"""Lehmann's simulation: the predictive gap of each training strategy, for one draw of people."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from crosspgs.genotypes.layout import Layout
from crosspgs.genotypes.opening import Genotypes
from crosspgs.genotypes.panel import Panel
from crosspgs.lasso.validated import Route, Training, fit_validated
from crosspgs.lasso.validation import Fit
from crosspgs.seeds import stream
from crosspgs.simulate.traits import choose_causal, draw_trait

POPULATIONS = {"AFR": "YRI", "EUR": "CEU"}
WEIGHT_RATIO = 9  # A minority person weighs 9^γ majority people, at every minority size.


@dataclass(frozen=True)
class Settings:
    """One job's share of the simulation."""

    h2: float
    n_causal: int
    causal: str
    rhos: list[float]
    gammas: list[float]
    traits: list[int]
    n_minority: int
    n_majority: int
    n_test: int
    sample: int
    seed: int


def simulate_gaps(genotypes: Genotypes, settings: Settings, route: Route) -> pd.DataFrame:
    """Fit the dual and AFR-only scores of every trait and ρ, and test them in both groups."""
    in_minority = genotypes.samples["IID"].str.startswith(POPULATIONS["AFR"]).to_numpy()
    # Smaller training sets nest within larger ones, and all are tested on the same people.
    afr, eur = (
        stream(settings.seed, "people", settings.sample, group).permutation(np.flatnonzero(mask))
        for group, mask in (("AFR", in_minority), ("EUR", ~in_minority))
    )
    tests = {"AFR": Layout(afr[-settings.n_test :]), "EUR": Layout(eur[-settings.n_test :])}
    afr, eur = afr[: settings.n_minority], eur[: settings.n_majority]
    genetic, traits = _traits(genotypes, in_minority, settings)
    strategies: list[tuple[str, list[np.ndarray], list[float]]] = [
        ("dual", [afr, eur], settings.gammas),
        ("minority", [afr], [np.nan]),
    ]
    rows = []
    for name, members, gammas in strategies:
        training = _training(members, traits, np.nan_to_num(gammas))
        fits = fit_validated(genotypes, training, np.arange(genotypes.n_variants), route)
        for t, (trait, rho) in enumerate(product(settings.traits, settings.rhos)):
            for group, layout in tests.items():
                y = traits[layout.samples, t]
                h2 = 1 - np.var(y - genetic[layout.samples, t]) / np.var(y)
                predictions = _predict(genotypes, layout, fits[t], is_majority=group == "EUR")
                r2s = 1 - ((y - predictions) ** 2).mean(axis=1) / np.var(y)
                for gamma, fit, r2 in zip(gammas, fits[t], r2s, strict=True):
                    rows.append(
                        (rho, name, gamma, trait, group, h2, r2, len(fit.variants), fit.at_path_end)
                    )
    names = "rho training gamma trait_draw test_group h2_realised r2 n_variants at_path_end"
    return _label(pd.DataFrame(rows, columns=names.split()), settings)


def _traits(
    genotypes: Genotypes, in_minority: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray]:
    """Return genetic values and trait values, as people × (trait, ρ)."""
    genetic, traits = [], []
    for trait in settings.traits:
        rng = stream(settings.seed, "trait", trait, settings.n_causal)
        evenly = settings.causal == "spaced"
        causal = choose_causal(genotypes.n_variants, settings.n_causal, rng, evenly=evenly)
        draw = draw_trait(genotypes, causal, rng)
        genetic += [draw.genetic_values(in_minority, rho) for rho in settings.rhos]
        traits += [draw.trait(in_minority, rho, settings.h2) for rho in settings.rhos]
    return np.array(genetic).T, np.array(traits).T


def _training(members: list[np.ndarray], traits: np.ndarray, gammas: np.ndarray) -> Training:
    """Join the minority's people and any majority's, holding out every fifth of each."""
    samples = np.concatenate(members)
    groups = np.repeat(np.arange(len(members)), [len(each) for each in members])
    return Training(
        samples,
        groups,
        held_out=np.concatenate([np.arange(len(each)) % 5 == 4 for each in members]),
        traits=traits[samples],
        covariates=groups[:, None] == np.arange(1, len(members)),
        weightings=np.where(groups[:, None] == 0, WEIGHT_RATIO**gammas, 1.0),
    )


def _predict(
    genotypes: Genotypes, layout: Layout, fits: list[Fit], *, is_majority: bool
) -> np.ndarray:
    """Return fits × people, with the fitted intercept and indicator and nothing refitted."""
    used = np.unique(np.concatenate([fit.variants for fit in fits]))
    effects = np.zeros((len(fits), len(used)))
    for row, fit in zip(effects, fits, strict=True):
        row[np.searchsorted(used, fit.variants)] = fit.effects
    constants = [fit.intercept + is_majority * fit.covariate_coef.sum() for fit in fits]
    return Panel(genotypes, layout, used).combine(effects)[:, layout.slots] + np.c_[constants]


def _label(table: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    fixed = {"n_minority": settings.n_minority, "h2": settings.h2, "n_causal": settings.n_causal}
    return table.assign(**fixed, sample=settings.sample, gap=table["h2_realised"] - table["r2"])
