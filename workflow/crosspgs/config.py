"""Checking a config against its schema, and filling in the defaults."""

import copy
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError

from crosspgs.environments import WORKFLOW_ROOT
from crosspgs.errors import InputError, suggest

Config = dict[str, Any]
_EXPONENT = re.compile(r"[\d.]+e[-+]?\d+", re.IGNORECASE)  # YAML reads 5e-8 as text.


def load_schema() -> Config:
    """Return the schema, whose descriptions and defaults are the config's reference."""
    path = WORKFLOW_ROOT / "workflow" / "schemas" / "config.schema.yaml"
    return yaml.safe_load(path.read_text("utf-8"))


def resolve_config(given: Config) -> Config:
    """Return the config with every default filled in, or raise with all that is wrong in it."""
    schema = load_schema()
    config = _complete(copy.deepcopy(given), schema)
    errors = Draft202012Validator(schema).iter_errors(config)
    problems = [line for error in errors for line in _explain(error)] or list(_conflicts(config))
    if problems:
        raise InputError("\n".join(f"config: {problem}" for problem in problems))
    return config


def _complete(value: Any, schema: Config) -> Any:
    """Add defaults, and undo YAML's guesses: names are text, and 1 and 1.0 are the same number."""
    kinds = schema.get("type", [])
    kinds = [kinds] if isinstance(kinds, str) else kinds
    if value is None and "null" not in kinds:
        value = {} if "object" in kinds else [] if "array" in kinds else None
    if isinstance(value, dict):
        for key, rule in schema.get("properties", {}).items():
            if key in value or "default" in rule:
                value[key] = _complete(value.get(key, copy.deepcopy(rule.get("default"))), rule)
    elif isinstance(value, list):
        return [_complete(item, schema.get("items", {})) for item in value]
    elif "number" in kinds and (type(value) is int or _EXPONENT.fullmatch(str(value))):
        return float(value)
    elif "string" in kinds and type(value) is int:
        return str(value)
    elif "integer" in kinds and type(value) is float and value.is_integer():
        return int(value)
    return value


def _explain(error: ValidationError) -> Iterator[str]:
    place = error.json_path.removeprefix("$").removeprefix(".")
    if error.validator == "additionalProperties":
        known = error.schema["properties"]
        for key in (key for key in error.instance if key not in known):
            path = f"{place}.{key}".lstrip(".")
            yield f'unknown key "{path}". {suggest(str(key), known)}'
    elif error.validator == "enum":
        choices = map(str, error.validator_value)
        yield f'{place} cannot be "{error.instance}". {suggest(str(error.instance), choices)}'
    elif error.validator == "type" and isinstance(error.instance, bool):
        yield f"{place}: YAML reads yes, no, on and off as true or false. Put the name in quotes."
    elif error.validator == "type" and error.validator_value == "array":
        yield f"{place} must be a list. Write [{error.instance}]."
    elif error.validator == "maxItems":
        yield f"{place} has {len(error.instance)} entries; the limit is {error.validator_value}."
    else:
        yield f"{place or 'top level'}: {error.message}. See config/README.md."


def _conflicts(config: Config) -> Iterator[str]:
    if "reweighting" in config["analyses"]:
        if "cohort" not in config:
            yield "the reweighting analysis needs `cohort`. See config/README.md."
            return
        if not config["traits"] and "trait_selection" not in config:
            yield "`traits` is empty. List some, such as {name: height, type: quantitative}."
        ancestry = config["cohort"]["ancestry"]
        if ancestry["majority"] in ancestry["minorities"]:
            yield f'"{ancestry["majority"]}" is both the majority and a minority. Remove one.'
        names = Counter(trait["name"] for trait in config["traits"])
        for name, count in names.items():
            if count > 1:
                yield f'trait "{name}" is listed {count} times. Keep one.'
            if name in config["cohort"]["covariates"]:
                yield f'"{name}" is both a trait and a covariate. Remove one.'
    simulation = config["reweighting_simulation"]
    needed = max(simulation["n_majority"], *simulation["n_minority"]) + simulation["n_test"]
    if (simulation["population_size"] or needed) < needed:
        yield f"reweighting_simulation.population_size must hold training and test sets: {needed}."
