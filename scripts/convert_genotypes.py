"""Copy a BGEN, VCF or BCF to a .pgen."""

from pathlib import Path

from crosspgs.genotypes.conversion import convert
from crosspgs.genotypes.filesets import Fileset
from crosspgs.jobs import job, plink_of

with job(snakemake):
    source = Fileset(*map(Path, snakemake.input.files))
    convert(source, Path(snakemake.output[0]).parent, plink_of(snakemake))
