"""Which figures a config makes, and from which tables."""

from typing import Any, NamedTuple


class FigurePlan(NamedTuple):
    """A module of `crosspgs.figures`, and the arguments of its `make_table`."""

    module: str
    tables: dict[str, str]
    options: dict[str, Any]


def reweighting_figures(config: dict[str, Any]) -> dict[str, FigurePlan]:
    """Return the cohort study's figures by target name."""
    study, (first, *others) = config["reweighting"], config["cohort"]["ancestry"]["minorities"]

    def plan(module: str, *tables: str, **options: Any) -> FigurePlan:
        # A figure knows the genotyped variants' metrics simply as its metrics.
        paths = {
            name.removeprefix("genotyped_"): f"results/reweighting/{name}.tsv" for name in tables
        }
        return FigurePlan(f"crosspgs.figures.{module}", paths, options)

    figures = {
        "lehmann_fig4": plan("lehmann_fig4", "metrics", minority=first),
        "lehmann_fig5": plan("lehmann_fig5", "metrics"),
        "lehmann_fig6": plan("lehmann_fig6", "metrics", "decomposition", minority=first),
        "lehmann_table1": plan("lehmann_table1", "counts"),
        "lehmann_tableS1": plan("lehmann_table_s1", "score_variance"),
    }
    if study["size_series"]:
        figures["lehmann_fig3"] = plan("lehmann_fig3", "size_series")
    if study["dual_all"]:
        figures["lehmann_figS3"] = plan("lehmann_fig_s3", "metrics", minority=first)
    if study["genotyped_variants"]:
        figures["lehmann_figS4"] = plan("lehmann_fig_s4", "genotyped_metrics")
    for number, minority in enumerate(others, 5):
        figures[f"lehmann_figS{number}"] = plan(
            "lehmann_fig6", "metrics", "decomposition", minority=minority
        )
    return figures


def simulation_figures(simulation: dict[str, Any], scaled_down: bool) -> dict[str, FigurePlan]:
    """Return the reweighting simulation's figures by target name."""

    def plan(shaded: str, **varied: list[float]) -> FigurePlan:
        fixed = {
            "rho": [simulation["supplement_rho"]],
            **{k: [simulation[k]] for k in ("h2", "n_causal")},
        }
        options = {"shown": fixed | varied, "shaded": shaded, "scaled_down": scaled_down}
        tables = {"summary": "results/reweighting_simulation/summary.tsv"}
        return FigurePlan("crosspgs.figures.lehmann_fig2", tables, options)

    figures = {"lehmann_fig2": plan("rho", rho=simulation["rhos"])}
    if simulation["supplement_h2"]:
        figures["lehmann_figS1"] = plan("h2", h2=simulation["supplement_h2"])
    if simulation["supplement_n_causal"]:
        figures["lehmann_figS2"] = plan("n_causal", n_causal=simulation["supplement_n_causal"])
    return figures
