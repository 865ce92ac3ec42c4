"""Fit the further candidates of one trait and fold, and stack each group's."""

from crosspgs.cohort.folds import Split
from crosspgs.cohort.people import People
from crosspgs.cohort.training import TrainingSets
from crosspgs.cohort.variants import Variants
from crosspgs.evaluate.scores import load_scores, save_scores
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import fitting_job
from crosspgs.study.recommending import Recommender
from crosspgs.study.reweighting import Fitter

with fitting_job(snakemake) as route:
    params, files, fold = snakemake.params, snakemake.input, int(snakemake.wildcards.fold)
    fitter = Fitter(open_genotypes(**params.genotypes), Variants.load(files.variants), route)
    sets = TrainingSets(People.load(files.people), Split.load(files.split), fold, params.seed)
    save_scores(Recommender(fitter, sets, load_scores(files.earlier)).run(), snakemake.output[0])
