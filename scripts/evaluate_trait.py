"""Test all of one trait's scores."""

from crosspgs.cohort.folds import Split
from crosspgs.cohort.people import People
from crosspgs.evaluate.reweighting import Evaluation
from crosspgs.evaluate.scores import load_scores
from crosspgs.jobs import job
from crosspgs.threads import thread_pool
from crosspgs.tidy import write_table

with job(snakemake) as threads, thread_pool(threads):
    files = snakemake.input
    evaluation = Evaluation(
        People.load(files.people), Split.load(files.split), snakemake.params.seed
    )
    tables = evaluation.tables(load_scores(files.scores), load_scores(files.genotyped))
    for name, table in tables.items():
        write_table(table, snakemake.output[name])
