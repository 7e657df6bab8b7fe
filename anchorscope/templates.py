"""Jinja, which escapes whatever it is given."""

from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from anchorscope.resources import TEMPLATES

_templates = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined)


def fill(template: str, **context: Any) -> str:
    return _templates.get_template(template).render(**context)
