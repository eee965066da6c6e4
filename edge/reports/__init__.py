"""Printable reports, each one HTML file that needs nothing else."""

from typing import Any

from jinja2 import Environment, PackageLoader
from markupsafe import Markup

from edge import __version__
from edge.records import now

TEMPLATES = PackageLoader("edge.reports")
_environment = Environment(loader=TEMPLATES, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def _css_string(text: str) -> Markup:
    """Every sign is written as an escape, so that a name stays text inside a style sheet."""
    escaped = "".join(c if c.isalnum() or c in " ,-" else f"\\{ord(c):06x} " for c in text)
    return Markup(f'"{escaped}"')


_environment.filters["css_string"] = _css_string


def render(name: str, **content: Any) -> str:
    template = _environment.get_template(f"report-{name}.html")
    return template.render({"made": now(), "software": __version__} | content)
