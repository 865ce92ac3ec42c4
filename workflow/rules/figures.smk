for figure_name, figure in figures.items():

    rule:
        name:
            figure_name
        input:
            **figure.tables,
        output:
            **{kind: f"results/figures/{figure_name}.{kind}" for kind in ("pdf", "png", "tsv")},
        log:
            f"results/logs/figures/{figure_name}.log",
        localrule: True
        conda:
            "../../envs/crosspgs.yaml"
        params:
            module=figure.module,
            options=figure.options,
            code=code("draw_figure", figure.module),
        script:
            "../../scripts/draw_figure.py"

    targets.append(f"results/figures/{figure_name}.pdf")
