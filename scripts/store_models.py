"""Store one trait's final models."""

from crosspgs.ancestry.projection import Projection
from crosspgs.ancestry.stored import load_map
from crosspgs.cohort.folds import Split
from crosspgs.cohort.people import People
from crosspgs.evaluate.scores import load_scores
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import job
from crosspgs.study.final_models import FinalModels
from crosspgs.threads import thread_pool

with job(snakemake) as threads, thread_pool(threads):
    params, files = snakemake.params, snakemake.input
    cohort = open_genotypes(**params.genotypes), People.load(files.people), Split.load(files.split)
    on_map = (load_map(files.map), Projection.load(files.mapped).pcs) if files.map else ()
    FinalModels(*cohort, params.settings, *on_map).save(
        load_scores(files.scores), snakemake.output[0]
    )
