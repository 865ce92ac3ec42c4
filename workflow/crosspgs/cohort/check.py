"""Checking a study's inputs before any job starts, and noting what each job depends on."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from crosspgs.cohort.inputs import describe_people, named_columns, open_phenotypes
from crosspgs.cohort.tables import Table, read_list
from crosspgs.cohort.values import parse_numbers
from crosspgs.errors import InputError
from crosspgs.files import atomic
from crosspgs.fingerprint import code_hash
from crosspgs.genotypes.filesets import check_bed, find_filesets
from crosspgs.genotypes.ids import read_ids


def check_cohort(cohort: dict[str, Any], traits: list[dict[str, str]]) -> dict[str, Any]:
    """Raise with every problem found, or return digests of the people's and each trait's values.

    A job that holds a digest in its params reruns when its own values change, and not when the
    table is saved again or gains a column.
    """
    filesets = find_filesets(cohort["genotypes"])
    problems: list[str] = []

    @contextmanager
    def noting() -> Iterator[None]:
        try:
            yield
        except InputError as error:
            problems.append(str(error))

    for fileset in filesets:
        if fileset.genotypes.suffix == ".bed":
            with noting():
                check_bed(fileset)
    with noting():
        _check_variant_files(cohort["variants"])
    digests: dict[str, Any] = {"traits": {}}
    with noting():
        ids = read_ids(filesets[0].samples)
        phenotypes = open_phenotypes(cohort, ids, [trait["name"] for trait in traits])
        for name in named_columns(cohort):
            with noting():
                phenotypes[name]
        with noting():
            digests["people"] = _digest(vars(describe_people(phenotypes, ids, cohort)))
        for trait in traits:
            with noting():
                values = phenotypes.trait(trait["name"], binary=trait["type"] == "binary")
                digests["traits"][trait["name"]] = _digest(values)
    if problems:
        raise InputError("\n".join(dict.fromkeys(problems)))
    return digests


def check_cohort_once(
    cohort: dict[str, Any], traits: list[dict[str, str]], memo: Path
) -> dict[str, Any]:
    """Do `check_cohort` unless nothing has changed: each cluster job reads the workflow again."""
    named = [cohort["phenotypes"], cohort["people"]["exclude"], *cohort["variants"].values()]
    paths = [Path(name) for name in named if isinstance(name, str)]
    paths += [path for fileset in find_filesets(cohort["genotypes"]) for path in fileset]
    stats = [path.stat() for path in paths if path.exists()]
    changes = [(each.st_size, each.st_mtime_ns, each.st_ctime_ns) for each in stats]
    key = _digest([cohort, traits, changes, code_hash(__name__)])
    if memo.exists() and (known := json.loads(memo.read_text()))["key"] == key:
        return known
    digests = {**check_cohort(cohort, traits), "key": key}
    with atomic(memo) as staged:
        staged.write_text(json.dumps(digests))
    return digests


def _check_variant_files(rules: dict[str, Any]) -> None:
    if rules["keep"] and not read_list(rules["keep"]):
        raise InputError(f"{rules['keep']}: lists no variant. Write an ID on each line.")
    if rules["info"]:
        parse_numbers(Table(rules["info"], ["ID"], ["INFO"])["INFO"])


def _digest(values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]
