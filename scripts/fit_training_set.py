"""Fit every γ of one training set, and score its test fold."""

from crosspgs.cohort.folds import Split
from crosspgs.cohort.people import People
from crosspgs.cohort.variants import Variants
from crosspgs.evaluate.scores import save_scores
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import fitting_job
from crosspgs.study.reweighting import Fitter

with fitting_job(snakemake) as route:
    params, files = snakemake.params, snakemake.input
    variants, per_chromosome = Variants.load(files.variants), params.scope == "chromosome"
    fitter = Fitter(open_genotypes(**params.genotypes), variants, route, per_chromosome)
    people, split = People.load(files.people), Split.load(files.split)
    scores = fitter.run(people, split, int(snakemake.wildcards.fold), params.seed, **params.job)
    save_scores(scores, snakemake.output[0])
