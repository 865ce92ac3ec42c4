"""Apply one trait's outside scoring files."""

from crosspgs.cohort.folds import Split
from crosspgs.cohort.people import People
from crosspgs.evaluate.scores import save_scores
from crosspgs.genotypes.opening import open_genotypes
from crosspgs.jobs import job
from crosspgs.study.outside import outside_scores

with job(snakemake) as threads:
    files, genotypes = snakemake.input, open_genotypes(**snakemake.params.genotypes)
    people, split = People.load(files.people), Split.load(files.split)
    scores = outside_scores(list(files.files), genotypes, people, split, threads)
    save_scores(list(scores), snakemake.output[0])
