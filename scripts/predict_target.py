"""Make one trait's PGS and ancestry score, calibrate them, and test them."""

import numpy as np

from crosspgs.ancestry.stored import load_map
from crosspgs.association.summary import read_summary
from crosspgs.jobs import fitting_job
from crosspgs.study.ancestry_jobs import prediction_of, store_model
from crosspgs.study.ancestry_tables import trait_tables
from crosspgs.threads import thread_pool
from crosspgs.tidy import write_table

with fitting_job(snakemake) as route, thread_pool(route.threads):
    params, files, output = snakemake.params, snakemake.input, snakemake.output
    summary = read_summary(files.summary) if files.summary else None
    prediction = prediction_of(snakemake, summary, route)
    heritability = params.settings["ancestry_score"]["heritability"]
    for name, table in trait_tables(
        prediction, summary, np.load(files.own_pcs), heritability
    ).items():
        write_table(table, output[name])
    store_model(prediction, load_map(files.map), params.settings, output.model)
