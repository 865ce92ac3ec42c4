"""Write the reproduction page, beside its tables and figures."""

import shutil

from crosspgs.files import atomic
from crosspgs.jobs import job
from crosspgs.report.reproduction import reproduction_page
from crosspgs.tidy import read_table

with job(snakemake), atomic(snakemake.output[0]) as folder:
    (folder / "results").mkdir(parents=True)
    for path in snakemake.input.figures:
        shutil.copy(path, folder / "results")
    tables = {}
    for name in snakemake.params.tables:
        tables[name] = read_table(
            shutil.copy(snakemake.input[name], folder / "results" / f"{name}.tsv")
        )
    page = reproduction_page(
        tables.get("lehmann_gaps"), tables.get("naret_pve"), snakemake.params.simulation
    )
    (folder / "reproduction.md").write_text(page, "utf-8")
