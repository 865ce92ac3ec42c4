"""A trait's outside sources: read from the user's files, checked, and kept between jobs."""

import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspgs.core.cohort import TrainingSet
from crosspgs.core.errors import InputError
from crosspgs.core.files import atomic
from crosspgs.core.gwas import Annotations, Gwas
from crosspgs.core.scores import LinearScore
from crosspgs.core.strategies import Sources
from crosspgs.core.threads import Workers, thread_pool
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.methods.outside.alignment import load_gwas, read_gwas, save_gwas
from crosspgs.methods.outside.annotations import read_annotations
from crosspgs.methods.outside.ld_people import LdPeople
from crosspgs.methods.outside.overlap import check_overlap
from crosspgs.methods.spike_slab.checkpoint import whiten_once
from crosspgs.methods.spike_slab.relevance import has_signal
from crosspgs.models.raw_scores import linear_scores
from crosspgs.models.stored import Model

log = logging.getLogger(__name__)

OUTSIDE = "outside: "  # Starts the name of a published score in a study's tables.


@dataclass(frozen=True)
class GwasFile:
    """Summary statistics of people of one `ancestry`. `n` and `columns` add what the file lacks."""

    file: str | Path
    ancestry: str
    n: float | None = None
    columns: Mapping[str, str] | None = None


@dataclass(frozen=True)
class SourceFiles:
    """What the user gives. `ld` has people for each GWAS's ancestry."""

    gwas: Sequence[GwasFile] = ()
    ld: Mapping[str, LdPeople] = field(default_factory=dict)
    scores: Mapping[str, Model] = field(default_factory=dict)
    annotations: Sequence[str | Path] = ()

    def read(
        self, genotypes: Genotypes, variants: np.ndarray, workers: Workers, rare: ArrayLike = ()
    ) -> Sources:
        """Align everything to some variants of a file, and GWAS to `rare` ones too.

        No trait is seen.
        """
        return Sources(
            gwas=self._read_gwas(genotypes, variants, rare, workers),
            scores=self._align_scores(genotypes, variants),
            annotations=read_annotations(self.annotations, genotypes) if self.annotations else None,
        )

    def _read_gwas(
        self, genotypes: Genotypes, variants: np.ndarray, rare: ArrayLike, workers: Workers
    ) -> list[Gwas]:
        found, seen = [], Counter[str]()
        for each in self.gwas:
            seen[each.ancestry] += 1
            label = each.ancestry + f" {seen[each.ancestry]}" * (seen[each.ancestry] > 1)
            gwas = read_gwas(
                each.file,
                each.ancestry,
                genotypes,
                variants,
                ld=self.ld[each.ancestry],
                rare=rare,
                n=each.n,
                columns=each.columns,
                workers=workers,
            )
            found.append(replace(gwas, label=label))
        return found

    def _align_scores(self, genotypes: Genotypes, variants: np.ndarray) -> dict[str, LinearScore]:
        """Keep to the variants that pass the cohort's filters. Each group's weights are a score."""
        tables, aligned = {name: model.table for name, model in self.scores.items()}, {}
        for name, scores in linear_scores(tables, genotypes).items() if tables else ():
            for number, score in enumerate(scores, 1):
                key = name if len(scores) == 1 else f"{name} ({number})"
                aligned[key] = score.only(variants)
        return aligned


def refuse_overlap(
    sources: Sources, models: Mapping[str, Model], training: TrainingSet, workers: Workers
) -> None:
    """Stop if a source was clearly made from the cohort's people: it would flatter any score."""
    for name, model in models.items():
        if model.trained_on(training.genotypes, training.samples):
            raise InputError(
                f"{name}: this model was trained on people of this cohort, so it would look far "
                "more accurate here than it is. Leave it out."
            )
    for gwas in sources.gwas:
        check_overlap(gwas, f"The {gwas.label} GWAS", training, workers)
    for name, score in sources.scores.items():
        check_overlap(score, name, training, workers)


def describe_sources(sources: Sources, gwas_notes: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return a row for each source, with what the checks and the model have to say of it."""
    rows: list[dict[str, Any]] = [
        {
            "source": gwas.label,
            "kind": "gwas",
            "n_variants": len(gwas),
            "n_dropped": sum(gwas.dropped.values()),
            "note": " ".join([*gwas.notes, gwas_notes.get(gwas.label, "")]).strip(),
        }
        for gwas in sources.gwas
    ]
    rows += (
        {"source": OUTSIDE + name, "kind": "score", "n_variants": len(score.variants)}
        for name, score in sources.scores.items()
    )
    if annotations := sources.annotations:
        counts = np.count_nonzero(annotations.values, axis=0).tolist()
        for name, count in zip(annotations.names.tolist(), counts, strict=True):
            rows.append({"source": name, "kind": "annotation", "n_variants": count})
    return rows


def save_sources(sources: Sources, folder: str | Path, threads: int | None) -> None:
    """Write a folder for later jobs, with each GWAS's LD so that no fold computes it again."""
    with atomic(folder) as staged, thread_pool(threads) as workers:
        staged.mkdir()
        for number, gwas in enumerate(sources.gwas):
            save_gwas(gwas, staged / f"gwas{number}.npz")
            if has_signal(gwas):
                whiten_once(gwas, staged, workers)
        np.savez(staged / "scores.npz", *(score.packed() for score in sources.scores.values()))
        (staged / "scores.json").write_text(json.dumps(list(sources.scores)))
        if sources.annotations:
            sources.annotations.save(staged / "annotations.npz")


def load_sources(folder: str | Path, ld: Sequence[Genotypes]) -> Sources:
    """Read what `save_sources` wrote, given the genotypes of each GWAS's LD."""
    folder, annotations = Path(folder), Path(folder, "annotations.npz")
    with np.load(folder / "scores.npz") as arrays:
        scores = [LinearScore.unpacked(array) for array in arrays.values()]
    gwas = [load_gwas(folder / f"gwas{number}.npz", own) for number, own in enumerate(ld)]
    return Sources(
        gwas=[replace(each, prepared=folder) for each in gwas],
        scores=dict(zip(json.loads((folder / "scores.json").read_text()), scores, strict=True)),
        annotations=Annotations.load(annotations) if annotations.exists() else None,
    )
