"""Forms become the same commands that the command line, the button and MQTT give."""

import hashlib
import json
import threading
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import msgspec
from flask import request, session
from wtforms import HiddenField

from edge.errors import EnoseError, Question
from edge.records import Action, new_id
from edge.web.forms import Form, Text
from edge.web.guard import person
from edge.web.site import site

_turns: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()


class Order(Form):
    """By default, its fields are those of its command."""

    action: ClassVar[Action]
    why = Text("Why")
    who = Text("Your name")

    def __init__(self, **initial: Any) -> None:
        super().__init__(**{"who": session.get("who")} | initial)
        if person().name:
            del self["who"]

    def details(self) -> dict[str, Any]:
        given = {key: value for key, value in self.data.items() if value is not None}
        return {key: value for key, value in given.items() if key not in ("who", "why")}

    def give(self, unit: str | None, then: str | None = None, **fixed: Any) -> None:
        self.carry_out(lambda: self.send(self.action, unit, **self.details() | fixed), then)

    def known_name(self) -> str | None:
        """Of the account or, without one, as last typed in this browser."""
        if not person().name and self["who"].raw_data:
            session["who"] = self["who"].data
        return person().name or session.get("who")

    def author(self) -> str:
        """Where there are accounts, a name that was only typed must not pass for one."""
        if not (name := self.known_name()):
            return f"the page, from {request.remote_addr}"
        return name if person().name or not site.lab.people.all() else f"{name[:180]} (no account)"

    def send(self, action: Action, unit: str | None, **details: Any) -> str | None:
        """Returns what was done, or None while a hub waits for its unit's answer."""
        runs = filter(None, [details.get("ticket"), *details.get("tickets", ())])
        person().must_be_allowed(action, runs)
        said = {"who": self.author(), "why": self["why"].data, "confirm": self.confirmed}
        id, commands = _command_id(action), site.store.commands
        with _turns.setdefault(id, threading.Semaphore()):
            if held := commands.get(id):  # the same form again, as from a double click
                if held.reply and not held.reply.ok:
                    raise (Question if held.reply.question else EnoseError)(held.reply.message)
                return held.reply.message if held.reply else None
            try:
                receipt = site.lab.do(action, unit, id=id, **said, **details)
            except EnoseError:
                if site.lab.is_hub:
                    commands.dismiss(id)  # this form shows the refusal
                raise
        return None if receipt.waiting else receipt.message


class Editing(Order):
    """It sends only what was edited, so it cannot undo what someone else has changed meanwhile."""

    shown = HiddenField()

    def __init__(self, **initial: Any) -> None:
        super().__init__(**initial)
        if not self.sent:
            self.shown.data = json.dumps(self._values())

    def changes(self) -> dict[str, Any]:
        """With None for a field that was emptied."""
        try:
            shown = msgspec.json.decode(self.shown.data or "", type=dict[str, Any])
        except msgspec.DecodeError as error:
            raise EnoseError("this form is out of date: load the page again") from error
        changed = {name: new for name, new in self._values().items() if new != shown.get(name)}
        if not changed:
            raise EnoseError("nothing was changed, as that is how it is already")
        return changed

    def _values(self) -> dict[str, Any]:
        names = sorted(set(self.data) - {"who", "why", "shown"})
        return {name: None if self[name].data == "" else self[name].data for name in names}


def _command_id(action: Action) -> str:
    """Each form is drawn with a new random value, so only a true repeat has the same id."""
    if not request.form.get("once"):
        return new_id()
    files = [file.filename for _, file in request.files.items(multi=True)]
    sent = action, request.full_path, list(request.form.items(multi=True)), files
    return hashlib.sha256(ascii(sent).encode()).hexdigest()[:24]
