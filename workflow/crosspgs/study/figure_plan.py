"""Which figures a config makes, and from which tables."""

from typing import Any, NamedTuple


class FigurePlan(NamedTuple):
    """A module of `crosspgs.figures`, and the arguments of its `make_table`."""

    module: str
    tables: dict[str, str]
    options: dict[str, Any]


class _Planner(NamedTuple):
    analysis: str

    def __call__(self, module: str, *tables: str, **options: Any) -> FigurePlan:
        # A figure knows the genotyped variants' metrics simply as its metrics.
        paths = {n.removeprefix("genotyped_"): f"results/{self.analysis}/{n}.tsv" for n in tables}
        return FigurePlan(f"crosspgs.figures.{module}", paths, options)


def reweighting_figures(config: dict[str, Any]) -> dict[str, FigurePlan]:
    """Return the cohort study's figures by target name."""
    study, (first, *others) = config["reweighting"], config["cohort"]["ancestry"]["minorities"]
    plan = _Planner("reweighting")
    figures = {
        "lehmann_fig4": plan("lehmann_fig4", "metrics", minority=first),
        "lehmann_fig5": plan("lehmann_fig5", "metrics"),
        "lehmann_fig6": plan("lehmann_fig6", "metrics", "decomposition", minority=first),
        "lehmann_table1": plan("lehmann_table1", "counts"),
        "lehmann_tableS1": plan("lehmann_table_s1", "score_variance"),
        "recommended_accuracy": plan("recommended_accuracy", "accuracy"),
        "recommended_calibration": plan("recommended_calibration", "calibration"),
    }
    if study["recommended"]:
        figures["recommended_distance"] = plan("recommended_distance", "distance")
    if study["size_series"]:
        figures["lehmann_fig3"] = plan("lehmann_fig3", "size_series")
    if study["dual_all"]:
        figures["lehmann_figS3"] = plan("lehmann_fig_s3", "metrics", minority=first)
    if study["genotyped_variants"]:
        figures["lehmann_figS4"] = plan("lehmann_fig_s4", "genotyped_metrics")
    for number, minority in enumerate(others, 5):
        tables = "metrics", "decomposition"
        figures[f"lehmann_figS{number}"] = plan("lehmann_fig6", *tables, minority=minority)
    return figures


def simulation_figures(simulation: dict[str, Any], scaled_down: bool) -> dict[str, FigurePlan]:
    """Return the reweighting simulation's figures by target name."""
    plan = _Planner("reweighting_simulation")
    fixed = {
        "rho": [simulation["supplement_rho"]],
        **{k: [simulation[k]] for k in ("h2", "n_causal")},
    }
    varied = {
        "lehmann_fig2": ("rho", simulation["rhos"]),
        "lehmann_figS1": ("h2", simulation["supplement_h2"]),
        "lehmann_figS2": ("n_causal", simulation["supplement_n_causal"]),
    }
    figures = {
        name: plan(
            "lehmann_fig2",
            "summary",
            shown=fixed | {key: values},
            shaded=key,
            scaled_down=scaled_down,
        )
        for name, (key, values) in varied.items()
        if values
    }
    if simulation["recommended"]:
        figures["recommended_gaps"] = plan("recommended_gaps", "summary", scaled_down=scaled_down)
    return figures


def ancestry_figures() -> dict[str, FigurePlan]:
    """Return the ancestry-score study's figures by target name."""
    plan = _Planner("ancestry_score")
    return {
        "naret_fig2": plan("naret_fig2", "positions"),
        "naret_fig3": plan("naret_fig3", "pcs"),
        "naret_fig6": plan("naret_fig6", "pve"),
        "naret_gwas": plan("naret_gwas", "gwas_points"),
        "naret_table1": plan("naret_tables", "summary", kind="traits"),
        "naret_tableS1": plan("naret_tables", "summary", kind="gwas"),
        "naret_tableS2": plan("naret_tables", "summary", kind="pgs"),
    }


def ancestry_simulation_figures() -> dict[str, FigurePlan]:
    """Return the ancestry-score simulation's figures by target name."""
    plan = _Planner("ancestry_score_simulation")
    return {
        "naret_fig4": plan("naret_simulation", "summary", experiment="architecture"),
        "naret_fig5": plan("naret_simulation", "summary", experiment="heterogeneity"),
    }
