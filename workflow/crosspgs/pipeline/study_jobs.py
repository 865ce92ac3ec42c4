"""From the files and params of a study's job to the cohort, fold and sources that it works on."""

from typing import Any

from crosspgs.core.cohort import Cohort, People
from crosspgs.io.genotypes.opening import open_genotypes
from crosspgs.qc.folds import FINAL, Split
from crosspgs.qc.training import Fold
from crosspgs.qc.variants import Variants


def cohort_of(job: Any) -> Cohort:
    """Return the checked people, with the variants that a score for all of them may use."""
    people, variants = People.load(job.input.people), Variants.load(job.input.variants)
    return variants.cohort(open_genotypes(**job.params.genotypes), people)


def fold_of(job: Any) -> Fold:
    """Return the job's trait and fold. A job of no fold has the final fit's."""
    number = int(job.wildcards.get("fold", FINAL))
    return Fold.of(
        People.load(job.input.people), Split.load(job.input.split), number, job.params.seed
    )
