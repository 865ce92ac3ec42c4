"""A model as a versioned folder of plain files."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from crosspgs.errors import InputError
from crosspgs.files import atomic
from crosspgs.tidy import read_table, write_table

FORMAT = "crosspgs-model"
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Model:
    """A linear score, and how it was made. It holds nothing about any one person.

    Attributes:
        description: The content of model.json: trait, family, build, intercept, covariates,
            validation and provenance.
        weights: chrom, pos, id, effect_allele, other_allele, weight and frequency of each variant.
        path: lambda, n_variants and validation_score at each λ tried.
    """

    description: dict[str, Any]
    weights: pd.DataFrame
    path: pd.DataFrame

    def save(self, folder: str | Path) -> None:
        """Write the folder whole, or not at all. It must be new or empty."""
        check_destination(Path(folder))
        header = {"format": FORMAT, "format_version": FORMAT_VERSION}
        with atomic(Path(folder).absolute()) as staged:
            staged.mkdir()
            text = json.dumps(
                header | self.description, indent=2, ensure_ascii=False, allow_nan=False
            )
            (staged / "model.json").write_text(text + "\n", "utf-8")
            write_table(self.weights, staged / "weights.tsv", digits=17)
            write_table(self.path, staged / "path.tsv", digits=17)


def check_destination(folder: Path) -> None:
    """Refuse to write a model over anything."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: already exists. Choose another folder, or remove this one.")


def load_model(folder: str | Path) -> Model:
    """Open a stored model."""
    folder = Path(folder)
    try:
        description = json.loads((folder / "model.json").read_text("utf-8"))
        if description.pop("format") != FORMAT:
            raise ValueError("its format is another program's")
        if (version := description.pop("format_version")) <= FORMAT_VERSION:
            weights, path = read_table(folder / "weights.tsv"), read_table(folder / "path.tsv")
            if len(weights) != description["n_variants"] or weights["frequency"].isna().any():
                raise ValueError("weights.tsv is cut short")
            return Model(description, weights, path)
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{folder}: not a whole crosspgs model ({error}). Copy it again."
        ) from None
    raise InputError(
        f"{folder}: model format {version} is newer than this release. Upgrade crosspgs."
    )
