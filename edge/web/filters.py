"""The filters of the lists of results and lots, and of their CSV files."""

from typing import Any, get_args

import wtforms
from flask import request
from wtforms.validators import Optional

from edge.records import Filter, Kind, Outcome, Verdict
from edge.web.forms import Choice, Text
from edge.web.site import site


class _Day(wtforms.DateField):
    def __init__(self, label: str, **more: Any) -> None:
        super().__init__(label, [Optional()], **more)

    def gettext(self, string: str) -> str:
        return "give a day like 2026-12-31"


class Filters(wtforms.Form):
    q = Text("Search", description="Whole words. End one with * to find part of a word.")
    lot = Text("Lot")
    outcome = Choice("Outcome", [*get_args(Outcome), *map(str, Verdict), "void"], none="any")
    kind = Choice("Kind", get_args(Kind), none="any")
    unit = Text("Unit")
    library = Text("Library")
    since = _Day("From day (UTC)")
    until = _Day("To day (UTC)")
    doubt = wtforms.BooleanField("Only those in doubt")

    def __init__(self, *, of_lots: bool = False) -> None:
        super().__init__(request.args)
        if of_lots:
            self.outcome.offer(get_args(Outcome))
            del self["kind"]

    def chosen(self) -> Filter | None:
        """None if one of them cannot be read."""
        if self.unit.data:
            site.condition(self.unit.data)  # one that does not exist is not found
        if not self.validate():
            return None
        given = self.data
        words = (given.pop("q") or "").replace('"', " ").split()
        search = " ".join(word.strip("*") if "*" in word else f'"{word}"' for word in words)
        return site.lab.chosen(search=search, **given)

    def arguments(self) -> dict[str, Any]:
        """For a link that keeps them."""
        return {field.name: typed for field in self if (typed := request.args.get(field.name))}
