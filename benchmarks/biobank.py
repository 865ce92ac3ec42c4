"""The time and memory of `crosspgs train` on a simulated biobank. Run it on a quiet machine."""

import tempfile

import click

import crosspgs
from cohorts import RHO, cohort_file, phenotypes
from timing import CROSSPGS, run_timed
from trials import print_table


@click.command()
@click.option("--people", default=50_000, show_default=True)
@click.option("--variants", default=500_000, show_default=True)
@click.option("--causal", default=10_000, show_default=True)
def main(people: int, variants: int, causal: int) -> None:
    """Train with the defaults, two groups, two covariates, and a tenth of the people related."""
    bed = cohort_file(people, variants, relatives=0.1)
    if not (table := bed.with_suffix(f".{causal}.csv")).exists():
        phenotypes(bed, causal).to_csv(table, index=False)
    with tempfile.TemporaryDirectory(dir=bed.parent) as folder:
        cohort = "--genotypes", bed, "--phenotypes", table, "--group", "pop"
        trait = "--trait", "y", "--covariates", "c0,c1"
        cost = run_timed(*CROSSPGS, "train", *cohort, *trait, "--out", f"{folder}/m")
        [pair] = crosspgs.load_model(f"{folder}/m").description["training"]["correlations"]
    found = f"{pair['rho']:.2f} ({pair['rho_low']:.2f} to {pair['rho_high']:.2f})"
    print_table([cost.row() | {f"ρ, truly {RHO}": found}])


if __name__ == "__main__":
    main()
