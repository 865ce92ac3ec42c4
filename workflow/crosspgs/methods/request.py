"""All that `train` is asked for, and the steps that a study would give to separate jobs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from crosspgs.core.cohort import Cohort
from crosspgs.core.seeds import stream
from crosspgs.core.threads import thread_pool
from crosspgs.io.genotypes.opening import Genotypes
from crosspgs.io.maps import AncestryMap
from crosspgs.methods.lasso.options import SolverOptions
from crosspgs.methods.outside.ld_people import choose_ld
from crosspgs.methods.sources import GwasFile, SourceFiles, describe_sources
from crosspgs.methods.spike_slab.fitting import fit_gwas_alone
from crosspgs.methods.strategies.spike_slab import describe
from crosspgs.methods.training import ModelMaker, checked_sources, describe_model, fit_fold
from crosspgs.models.references import build_reference_model
from crosspgs.models.stored import Model
from crosspgs.qc.folds import FINAL, split_people
from crosspgs.qc.loading import VARIANT_RULES, Design
from crosspgs.qc.training import Fold
from crosspgs.qc.variants import check_variants


@dataclass(frozen=True)
class Request:
    """The arguments of `train`, opened. With no trait in a `design`, the GWAS alone are fitted."""

    genotypes: Genotypes
    design: Design | None
    transform: Sequence[str]
    gwas: Sequence[GwasFile]
    ld: Mapping[str, Genotypes]
    scores: Mapping[str, Model]
    annotations: Sequence[str | Path]
    map: AncestryMap | None
    strategy: str
    build: str
    seed: int

    def train(self, options: SolverOptions) -> Model:
        """Check the people and variants, read the sources, fit, and calibrate."""
        genotypes, seed, threads = self.genotypes, self.seed, options.threads
        if self.design is None:
            return self._from_gwas(np.arange(genotypes.n_variants), self._files(None), options)
        people, trait, _ = self.design.load(genotypes, seed=seed, threads=threads)
        variants, _ = check_variants(genotypes, people, VARIANT_RULES, threads)
        cohort = variants.cohort(genotypes, people)
        if trait is None:
            return self._from_gwas(cohort.variants, self._files(cohort), options)
        split = split_people(people, trait, n_folds=0, seed=seed, transform=self.transform)
        fold = Fold.of(people, split, FINAL, seed)
        sources = checked_sources(cohort, fold, self._files(cohort), threads)
        results = fit_fold(cohort, fold, options, sources, self.strategy)[self.strategy]
        maker = ModelMaker(cohort, fold, self._settings, self.map, threads)
        return maker.of_groups(self.strategy, results)

    @property
    def _settings(self) -> dict[str, Any]:
        """What the model records, laid out as a study's config."""
        cohort = {"build": self.build, "simulated": False}
        if self.design:
            cohort |= {key: self.design.section[key] for key in ("covariates", "sex_column", "pcs")}
        return {"seed": self.seed, "cohort": cohort}

    def _files(self, cohort: Cohort | None) -> SourceFiles:
        ld = {
            each.ancestry: choose_ld(each.ancestry, given=self.ld.get(each.ancestry), cohort=cohort)
            for each in self.gwas
        }
        return SourceFiles(self.gwas, ld, self.scores, self.annotations)

    def _from_gwas(self, variants: np.ndarray, files: SourceFiles, options: SolverOptions) -> Model:
        """Give each ancestry a score. Of several GWAS of one, the first stands for the trait."""
        with thread_pool(options.threads) as workers:
            sources = files.read(self.genotypes, variants, workers)
        rng = stream(self.seed, "GWAS alone")
        found = fit_gwas_alone(
            self.genotypes, variants, sources.gwas, options, rng, annotations=sources.annotations
        )
        scores = dict(zip((gwas.label for gwas in sources.gwas), found.scores, strict=True))
        facts = {"training": "recommended", **describe(found, group_names=[])}
        facts["sources"] = describe_sources(sources, found.notes)
        return build_reference_model(
            self.genotypes,
            scores={ancestry: scores[ancestry] for ancestry in files.ld},
            references={ancestry: (ld.genotypes, ld.samples) for ancestry, ld in files.ld.items()},
            description=describe_model("trait", self._settings) | {"training": facts},
            ancestry_map=self.map,
            threads=options.threads,
        )
