"""From a template to a self-contained page. Jinja escapes all that comes from a user's table."""

from importlib.resources import files
from typing import Any

from jinja2 import Environment, FunctionLoader, StrictUndefined

from exactcp._findings.numbers import percent, quantity, steps_text
from exactcp._version import VERSION


def render(template: str, **context: Any) -> str:
    """Fill the template of this name. Each extends `layout.html`, which has the head and the style."""
    environment = Environment(
        loader=FunctionLoader(_source), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"percent": percent, "quantity": quantity, "steps": steps_text, "number": "{:,}".format}
    return environment.get_template(template).render(version=VERSION, **context)


def _source(template: str) -> str:
    return files(__package__).joinpath(template).read_text(encoding="utf-8")
