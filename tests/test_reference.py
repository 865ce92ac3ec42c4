"""Agreement with glum and snpnet, which share no code with our solver."""

import numpy as np
import pytest

from crosspgs import lasso_path, load_model
from twins import assess, blurred, crosspgs, glum_path, random_calls, random_trait, write_genotypes


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("weighting", ["groups", "free"])
def test_objectives_agree_with_glum(tmp_path, rng, family, weighting):
    calls = random_calls(rng, 600, 300, missing=0.03)
    genotypes = write_genotypes(tmp_path / "g.bed", calls)
    y = random_trait(rng, calls, family == "binomial")
    options = {
        "family": family,
        "weights": rng.choice([1.0, 7.0], 600) if weighting == "groups" else rng.gamma(1, 1, 600),
        "covariates": np.c_[rng.normal(55, 8, 600), y + rng.normal(0, 3, 600) > 0],
        "offset": rng.normal(0, 0.2, 600),
        "penalty_factors": rng.choice([0.5, 1, 2], 300),
    }
    ours = lasso_path(genotypes, y, n_lambdas=36, **options)
    theirs = glum_path(genotypes, y, lambdas=ours.lambdas[::5], **options)
    expected = [assess(solution, calls, y, **options)[0][0] for solution in theirs]
    np.testing.assert_allclose(assess(ours, calls, y, **options)[0][::5], expected, rtol=1e-6)


def test_the_snpnet_example(tmp_path, data):
    folder, covariates = data / "snpnet-sample", ["age", "sex", *(f"PC{k}" for k in range(1, 11))]
    arguments = ["--genotypes", folder / "sample.pgen", "--phenotypes", folder / "sample.phe"]
    arguments += ["--trait", "QPHE", "--covariates", ",".join(covariates), "--split", "split"]
    crosspgs("fit", *arguments, "--out", tmp_path / "m")
    score = load_model(tmp_path / "m").description["validation"]["score"]
    assert score == pytest.approx(0.2706, abs=5e-5)


def test_a_lasso_on_dosages_matches_glum_on_the_same_dosages(tmp_path, rng):
    calls = blurred(rng, random_calls(rng, 500, 200, missing=0.02))
    genotypes, y = write_genotypes(tmp_path / "g.pgen", calls), random_trait(rng, calls)
    ours = lasso_path(genotypes, y, n_lambdas=41)
    expected = [
        assess(each, calls, y)[0][0] for each in glum_path(genotypes, y, lambdas=ours.lambdas[::10])
    ]
    np.testing.assert_allclose(assess(ours, calls, y)[0][::10], expected, rtol=1e-6)
