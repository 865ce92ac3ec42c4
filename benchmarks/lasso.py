"""Time the LASSO beside adelie, two threads each, and compare their solutions."""

import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import numpy as np
from scipy.special import expit

from array_genome import Bench, folder_option
from cohorts import cohort_file, write_biobank_problem
from crosspgs import open_genotypes
from crosspgs.core.environments import locked_python
from crosspgs.linalg.layout import Layout
from crosspgs.linalg.matrix import GenotypeMatrix
from lasso_costs import COSTS, lambdas_to_select
from problems import FOLDER, first_variants, genotype_file, write_array_problem, write_problem
from time_crosspgs import time_fit
from timing import ENVIRONMENT

HERE = Path(__file__).parent
ADELIE_TOLERANCE = 1e-7  # Its default.


@dataclass(frozen=True)
class Case:
    """A problem. adelie fits every `stride`-th path of a grid, on its "dense" or "snp" `matrix`.

    The genotypes are `tenths` of chromosome 20, a `biobank` of people × variants with some `ld`, or
    the first variants of an `array`-like genome. A path has `n_lambdas`, or else ends at each of
    the numbers `selected`.
    """

    family: str = "gaussian"
    tenths: int = 1
    n_traits: int = 1
    n_gammas: int = 1
    n_causal: int = 100
    stride: int = 1
    biobank: tuple[int, int] | None = None
    ld: str = "array"
    array: int | None = None
    n_lambdas: int = 70
    selected: tuple[int, ...] = ()
    matrix: str = "dense"

    def shrunk(self, factor: int) -> "Case":
        """Return a smaller problem of the same kind."""
        return replace(
            self,
            n_traits=max(self.n_traits // factor, 1),
            n_causal=self.n_causal // factor if self.biobank else self.n_causal,
            biobank=self.biobank
            and (self.biobank[0] // factor // 4 * 4, self.biobank[1] // factor),
            array=self.array and self.array // factor,
            selected=tuple(size // factor for size in self.selected),
        )

    def write(self, out: Path, seed: int, bench: Bench | None) -> None:
        """Write one draw of the problem."""
        if self.array:
            assert bench
            bed = first_variants(bench.bed("train"), self.array)
            write_array_problem(out, bed, bench.people("train"), self.family, seed)
        elif self.biobank:
            bed = cohort_file(*self.biobank, ld=self.ld)
            write_biobank_problem(out, bed, self.family, seed, self.n_causal)
        else:
            gammas = np.linspace(0, 1.5, self.n_gammas) if self.n_gammas > 1 else np.array([0.5])
            seeds = [100 * seed + trait for trait in range(self.n_traits)]
            bed = genotype_file(self.tenths)
            write_problem(out, bed, self.family, seeds, gammas, self.n_causal)


_DEEP = Case(n_causal=20_000, biobank=(32_000, 60_000), selected=(1000, 5000, 15_000), matrix="snp")
CASES = {
    "linear": Case(),
    "logistic": Case("binomial"),
    "grid": Case(n_traits=6, n_gammas=16, stride=19),
    "linear-chromosome": Case(tenths=10),
    "logistic-chromosome": Case("binomial", tenths=10),
    "grid-chromosome": Case(tenths=10, n_traits=6, n_gammas=16, stride=31),
    "polygenic": Case(array=45_000, selected=(1000, 2000, 3200, 4300), matrix="snp"),
    "polygenic-logistic": Case("binomial", array=45_000, selected=(1000, 4300), matrix="snp"),
    "strong-ld": replace(_DEEP, ld="strong"),
    "weak-ld": replace(_DEEP, ld="weak"),
    "biobank": Case(n_causal=10_000, biobank=(50_000, 90_000), n_lambdas=48),
}


class Judge:
    """Evaluates any solver's solutions of a problem."""

    def __init__(self, inputs: Path) -> None:
        self._problem = dict(np.load(inputs))
        genotypes = open_genotypes(str(self._problem["bed"]))
        self._matrix = GenotypeMatrix(genotypes, Layout(np.arange(genotypes.n_samples)))

    def __call__(
        self, cell: tuple[int, int], lam: float, fixed: np.ndarray, effects: np.ndarray
    ) -> tuple[float, float]:
        """Return the objective, and the largest KKT violation of any variant as a share of λ."""
        problem, layout = self._problem, self._matrix.layout
        y, weights = problem["traits"][:, cell[0]], problem["weightings"][:, cell[1]]
        eta = self._matrix.combine(effects[None])[0, layout.slots]
        eta += fixed[0] + problem["covariates"] @ fixed[1:]
        is_linear, weights = problem["family"] == "gaussian", weights / weights.sum()
        loss = (y - eta) ** 2 / 2 if is_linear else np.logaddexp(0, eta) - y * eta
        residuals = weights * (y - (eta if is_linear else expit(eta)))
        [gradients] = self._matrix.correlate(layout.spread(residuals[None]))
        excess = np.abs(gradients / lam - np.sign(effects)) - (effects == 0)
        return loss @ weights + lam * np.abs(effects).sum(), excess.max()


def compare(case: Case, inputs: Path, tolerance: float) -> list[dict[str, float]]:
    """Run both solvers, and return a row for each end of the path, where they are judged."""
    ends = lambdas_to_select(inputs, case.selected) if case.selected else [case.n_lambdas]
    if not case.selected:  # An untimed fit of one trait fills the cache of compiled kernels.
        time_fit(inputs, n_lambdas=ends[0], traits=np.load(inputs)["traits"][:, :1])
    runs = [time_fit(inputs, n_lambdas=end) for end in ends]
    cells = [(t, k) for t, k in np.ndindex(case.n_traits, case.n_gammas)][:: case.stride]
    chosen, theirs = inputs.with_name("cells.npz"), inputs.with_name("peer.npz")
    lambdas = [runs[-1].paths[t][k].lambdas for t, k in cells]
    np.savez(chosen, cells=cells, lambdas=lambdas, tolerance=tolerance)
    command = [locked_python(HERE / "adelie.lock"), HERE / "time_adelie.py", inputs, chosen]
    subprocess.run([*command, case.matrix, theirs], check=True, env=ENVIRONMENT)
    peer, judge, rows = np.load(theirs), Judge(inputs), []
    for run, last in zip(runs, np.subtract(ends, 1), strict=True):
        ours, peers = [], []
        for number, (t, k) in enumerate(cells):
            path = run.paths[t][k]
            fixed = np.append(path.intercept[last], path.covariate_coef[last])
            ours.append(judge((t, k), path.lambdas[last], fixed, path.coef[:, last].toarray()))
            effects, fixed = np.zeros(len(path.means)), peer[f"fixed{number}"][last]
            effects[peer[f"used{number}"]] = peer[f"coef{number}"][last]
            peers.append(judge((t, k), path.lambdas[last], fixed, effects))
        (our_objective, our_kkt), (peer_objective, peer_kkt) = map(np.transpose, (ours, peers))
        our_time = run.seconds / (case.n_traits * case.n_gammas)
        peer_time = np.mean([peer[f"seconds{number}"][last] for number in range(len(cells))])
        row = {
            "variants": len(path.means),
            "non_zero": round(np.mean([each.coef[:, last].nnz for r in run.paths for each in r])),
            "crosspgs_s": our_time,
            "adelie_s": peer_time,
            "ratio": peer_time / our_time,
            "peak_gb": run.peak_gb,
            "crosspgs_kkt": our_kkt.max(),
            "adelie_kkt": peer_kkt.max(),
            "objective_excess": np.max(our_objective / peer_objective - 1),
        }
        rows.append(row)
    return rows


def measure(case: Case, seed: int, matrix: str, folder: Path) -> dict[str, float]:
    """Run both solvers on one draw of a case, to the end of its path."""
    case.write(inputs := folder / "in.npz", seed, None)
    return compare(replace(case, matrix=matrix), inputs, ADELIE_TOLERANCE)[-1]


def echo_table(rows: list[dict[str, Any]]) -> None:
    """Print rows as a Markdown table."""
    click.echo(f"| {' | '.join(rows[0])} |\n|---|{'--:|' * (len(rows[0]) - 1)}")
    for row in rows:
        cells = (f"{x:.3g}" if isinstance(x, float) else str(x) for x in row.values())
        click.echo(f"| {' | '.join(cells)} |")
    click.echo()


@click.command()
@click.argument("names", nargs=-1, type=click.Choice([*CASES, *COSTS]))
@click.option("--seeds", default="1", help="Each seed, as in 1,2,3, draws new traits.")
@click.option("--matrix", type=click.Choice(["dense", "snp"]), help="adelie's input.")
@click.option("--adelie-tolerance", default=ADELIE_TOLERANCE, show_default=True)
@click.option("--shrink", default=1, help="Divide the larger problems' sizes, for a quick look.")
@folder_option
def main(
    *,
    names: tuple[str, ...],
    seeds: str,
    matrix: str | None,
    adelie_tolerance: float,
    shrink: int,
    bench: Bench,
) -> None:
    """Print a table for each of NAMES (default: linear and logistic). Seconds are per path."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
        inputs = Path(folder, "in.npz")
        for name in names or ("linear", "logistic"):
            rows = []
            for seed in map(int, seeds.split(",")):
                if name in COSTS:
                    found = COSTS[name](inputs, seed, shrink)
                else:
                    case = replace(CASES[name], matrix=matrix or CASES[name].matrix).shrunk(shrink)
                    case.write(inputs, seed, bench)
                    found = compare(case, inputs, adelie_tolerance)
                rows += [{"case": name, "seed": seed} | row for row in found]
            echo_table(rows)


if __name__ == "__main__":
    main()
