# Check the config against workflow/schemas/, one file a stage, before any rule reads it.

from contextlib import suppress
from difflib import get_close_matches
from functools import reduce
from operator import getitem
from pathlib import Path

import yaml
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from snakemake.exceptions import WorkflowError


def with_causes(errors):
    for error in errors:
        yield error
        yield from with_causes(error.context)


def read_quoted_values(settings, validator):
    """Convert numbers and switches that arrive as text: YAML's `1e-3`, and what `--config` nests."""
    for error in list(with_causes(validator.iter_errors(settings))):
        if error.validator == "type" and isinstance(error.instance, str):
            with suppress(ValueError, yaml.YAMLError):
                value = yaml.safe_load(error.instance)
                if isinstance(value, str):
                    value = float(value)
                if isinstance(value, float) and value.is_integer():
                    value = int(value)
                if validator.evolve(schema={"type": error.validator_value}).is_valid(value):
                    *parents, key = error.absolute_path
                    reduce(getitem, parents, settings)[key] = value


def unknown_keys(given, known, path=()):
    for key in given:
        if key not in known:
            close = get_close_matches(str(key), known, n=1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys here are {', '.join(known)}"
            yield f"{'.'.join(map(str, [*path, key]))}: unknown key; {hint}"


def describe_error(error):
    error = best_match([error])
    if error.validator == "additionalProperties":
        return unknown_keys(error.instance, error.schema.get("properties", {}), error.absolute_path)
    return [f"{'.'.join(map(str, error.absolute_path)) or 'config'}: {error.message}"]


def refuse_config(problems):
    if problems := list(problems):
        raise WorkflowError("The configuration is not valid:\n  " + "\n  ".join(problems))


def check_config(settings, folder):
    schemas = [yaml.safe_load(path.read_text("utf-8")) for path in sorted(folder.glob("*.yaml"))]
    problems = list(unknown_keys(settings, [key for schema in schemas for key in schema["properties"]]))
    for schema in schemas:
        # Each file judges its own sections and lets the others' pass.
        validator = Draft202012Validator({**schema, "additionalProperties": True})
        read_quoted_values(settings, validator)
        for error in validator.iter_errors(settings):
            problems.extend(describe_error(error))
    refuse_config(problems)


check_config(config, Path(workflow.basedir, "workflow", "schemas"))
