"""Fit every γ of one training set, and score its test fold."""

from crosspgs.cohort.folds import Split
from crosspgs.cohort.people import People
from crosspgs.cohort.variants import Variants
from crosspgs.evaluate.scores import save_scores
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import job, recorded_path
from crosspgs.lasso.validated import Route
from crosspgs.study.reweighting import Fitter

with job(snakemake) as threads:
    params, files = snakemake.params, snakemake.input
    route = Route(**params.solver, glum_python=recorded_path(files.glum), threads=threads)
    variants, per_chromosome = Variants.load(files.variants), params.scope == "chromosome"
    fitter = Fitter(open_genotypes(params.genotypes), variants, route, per_chromosome)
    people, split = People.load(files.people), Split.load(files.split)
    scores = fitter.run(people, split, int(snakemake.wildcards.fold), params.seed, **params.job)
    save_scores(scores, snakemake.output[0])
