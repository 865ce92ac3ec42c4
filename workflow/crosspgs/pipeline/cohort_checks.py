"""Checking one cohort's files before any job starts, and noting what each job depends on."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspgs.core.errors import InputError, suggest
from crosspgs.io.exclusions import excluded_people
from crosspgs.io.folders import reading
from crosspgs.io.genotypes.filesets import find_filesets, holds_x
from crosspgs.io.genotypes.ids import Ids, read_ids
from crosspgs.io.genotypes.inspection import inspect_fileset
from crosspgs.io.phenotypes import Phenotypes
from crosspgs.io.values import parse_covariate, parse_sex
from crosspgs.pipeline.fingerprints import digest
from crosspgs.pipeline.problems import Problems
from crosspgs.qc.inputs import (
    describe_people,
    named_columns,
    open_phenotypes,
    read_covariates,
    read_groups,
)
from crosspgs.qc.trait_inputs import read_folds, read_trait, trait_columns


def check_genotypes(
    section: dict[str, Any], problems: Problems
) -> tuple[Ids | None, dict[str, Any]]:
    """Return the IDs, if they can be read, and the numbers of people and variants."""
    ids, sizes = None, {"n_people": 0, "n_variants": 0, "dosages": False}
    with problems.noting():
        filesets = find_filesets(section["genotypes"], section["bgen_sample"])
        with problems.noting():
            ids = read_ids(filesets[0].samples)
            sizes["n_people"] = len(ids)
        for fileset in filesets:
            with problems.noting():
                own = (
                    ids
                    if ids and fileset.samples == filesets[0].samples
                    else read_ids(fileset.samples)
                )
                n_variants, dosages = inspect_fileset(fileset, len(own))
                sizes["n_variants"] += n_variants
                sizes["dosages"] |= dosages
                absent = len({iid for _, iid in ids or []} - {iid for _, iid in own})
                if absent and not holds_x(fileset, section["genotypes"]):
                    raise InputError(
                        f"{fileset.samples}: lacks {absent:,} of the people in "
                        f"{filesets[0].samples.name}. Keep the same people in every file "
                        "(plink2 --keep)."
                    )
    return ids, sizes


def check_cohort(
    cohort: dict[str, Any],
    traits: list[dict[str, Any]],
    problems: Problems,
    fold_column: str | None = None,
) -> dict[str, Any]:
    """Return the cohort's sizes, its counts by trait and group, and digests of its values.

    A job that holds a digest in its params reruns when its own values change, and not when the
    table is saved again or gains a column.
    """
    ids, sizes = check_genotypes(cohort, problems)
    facts: dict[str, Any] = {"sizes": sizes, "traits": {}, "counts": {}, "cases": {}}
    excluded = np.zeros(len(ids or []), bool)
    with problems.noting():
        excluded = np.array(
            excluded_people(cohort["people"]["exclude"], ids or []),
            bool,
        )
    facts["excluded"] = int(excluded.sum())
    with problems.noting():
        columns = [name for trait in traits for name in trait_columns(trait)]
        table = open_phenotypes(cohort, ids, [*columns, *filter(None, [fold_column])])
        _check_columns(table, cohort, problems)
        with problems.noting():
            read_groups(table, cohort, None)
        people = None
        with problems.noting():
            people = describe_people(table, ids or [], cohort)
            facts["people"] = digest(vars(people))
        folds = np.empty(0)
        if fold_column:
            with problems.noting():
                folds = read_folds(table[fold_column])
                facts["n_folds"] = int(folds.max())
        for entry in traits:
            with problems.noting():
                trait, sex_name = read_trait(table, entry), cohort["sex_column"] or "sex"
                own = read_covariates(table, entry["covariates"] or [], sex_name)
                read = [trait.values, () if trait.times is None else trait.times, folds]
                digests = [_digest_of_values(each) for each in (*read, *own.values())]
                facts["traits"][trait.name] = digest([digests, list(own)])
                if people and ids:
                    labels = np.array(people.groups), people.group_names
                    known = trait.known & ~excluded
                    facts["counts"][trait.name] = _count(known, *labels)
                    if trait.kind.has_cases:
                        facts["cases"][trait.name] = _count(known & trait.cases, *labels)
    return facts


def check_map(config: dict[str, Any], problems: Problems) -> dict[str, Any]:
    """Return the size of the reference, and check that the map can label the config's groups."""
    section, ancestry = config["map"], config["cohort"]["ancestry"]
    ids, sizes = check_genotypes(section, problems) if section["genotypes"] else (None, None)
    if section["folder"]:
        with reading(Path(section["folder"]), "map") as description:
            labels = [group["name"] for group in description["groups"]]
    elif section["labels"]:
        columns = [section[key] for key in ("label_column", "population_column") if section[key]]
        table = Phenotypes(section["labels"], ids, columns)
        labels, *_ = (sorted(set(table[name].cells)) for name in columns)
    else:
        labels = []
    listed = filter(None, [ancestry["majority"], *ancestry["minorities"]])
    for name in () if ancestry["column"] else listed:
        if name.casefold() not in map(str.casefold, [*labels, "unassigned"]):
            advice = (
                suggest(name, labels)
                if labels
                else "Give it labels, or set cohort.ancestry.column."
            )
            problems.append(f'config: the map has no group "{name}". {advice}')
    return {"sizes": sizes}


def _check_columns(table: Phenotypes, cohort: dict[str, Any], problems: Problems) -> None:
    sex = (cohort["sex_column"] or "sex").casefold()
    for name in named_columns(cohort):
        with problems.noting():
            column = table[name]
            if name in cohort["covariates"]:
                (parse_sex if name.casefold() == sex else parse_covariate)(column)


def _count(marked: np.ndarray, groups: np.ndarray, names: list[str]) -> dict[str, int]:
    return dict(zip(names, np.bincount(groups[marked], minlength=len(names)).tolist(), strict=True))


def _digest_of_values(values: ArrayLike) -> str:
    numbers = np.nan_to_num(np.asarray(values, float), nan=np.inf)
    return hashlib.sha256(numbers.tobytes()).hexdigest()[:16]
