"""Printable reports, each one HTML file that needs nothing else."""

from typing import Any

from jinja2 import Environment, PackageLoader

from edge import __version__
from edge.records import now

TEMPLATES = PackageLoader("edge.reports")
_environment = Environment(loader=TEMPLATES, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def render(name: str, **content: Any) -> str:
    template = _environment.get_template(f"report-{name}.html")
    return template.render({"made": now(), "software": __version__} | content)
