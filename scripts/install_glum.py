"""Build the reference route's environment, and record its interpreter."""

from crosspgs.files import atomic
from crosspgs.jobs import job
from crosspgs.lasso.reference import reference_python

with job(snakemake), atomic(snakemake.output[0]) as out:
    out.write_text(f"{reference_python()}\n")
