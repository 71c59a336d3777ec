"""Check a config against the schemas, and say by name what is wrong with it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import yaml
from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from snakemake.exceptions import WorkflowError

Config = dict[str, Any]


class InvalidConfig(WorkflowError):
    def __init__(self, problems: Sequence[str]) -> None:
        super().__init__("The configuration is not valid:\n  " + "\n  ".join(problems))


def refuse(problems: Iterable[str]) -> None:
    """Stop the run, with all the problems at once, if there is one."""
    if problems := list(problems):
        raise InvalidConfig(problems)


def unknown_keys(given: Iterable[Any], known: Collection[str], path: Sequence[Any] = ()) -> Iterator[str]:
    for key in given:
        if key not in known:
            close = get_close_matches(str(key), known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys here are {', '.join(known)}"
            yield f"{'.'.join(map(str, [*path, key]))}: unknown key; {hint}"


def schema_problems(config: Config, folder: Path) -> list[str]:
    """Check against each schema in the folder. Numbers and switches that came as text are converted in place."""
    schemas = [yaml.safe_load(path.read_text("utf-8")) for path in sorted(folder.glob("*.yaml"))]
    problems = list(unknown_keys(config, [key for schema in schemas for key in schema["properties"]]))
    for schema in schemas:
        # Each file judges its own sections and lets the others' pass.
        validator = Draft202012Validator({**schema, "additionalProperties": True})
        _convert_text(config, validator)
        for error in validator.iter_errors(config):
            problems.extend(_describe(error))
    return problems


def read_text_value(text: str) -> Any:
    """Return the number or switch that text spells: YAML leaves `1e-3` as text, and `--config` all that it nests."""
    value: Any = text
    with suppress(ValueError, yaml.YAMLError):
        value = yaml.safe_load(text)
        if isinstance(value, str):
            value = float(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _convert_text(config: Config, validator: Draft202012Validator) -> None:
    for error in list(_with_causes(validator.iter_errors(config))):
        if error.validator == "type" and isinstance(error.instance, str):
            value = read_text_value(error.instance)
            if validator.evolve(schema={"type": error.validator_value}).is_valid(value):
                *parents, key = error.absolute_path
                reduce(getitem, parents, config)[key] = value


def _with_causes(errors: Iterable[ValidationError]) -> Iterator[ValidationError]:
    for error in errors:
        yield error
        yield from _with_causes(error.context)


def _describe(error: ValidationError) -> Iterable[str]:
    error = best_match([error])
    if error.validator == "additionalProperties":
        return unknown_keys(error.instance, error.schema.get("properties", {}), error.absolute_path)
    return [f"{'.'.join(map(str, error.absolute_path)) or 'config'}: {error.message}"]
