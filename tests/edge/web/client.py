"""The page without a browser: it reads a screen's forms, and sends them as a browser would."""

from html.parser import HTMLParser

from flask.testing import FlaskClient

from edge import config
from edge.lab.home import Home
from edge.lab.lab import Lab
from edge.link.live import LiveRuns
from edge.records import Phase, Status
from edge.web import create_app


class _Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.forms, self._fields, self._select = {}, {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        has = dict(attributes)
        if tag == "form":
            self._fields = {}
        elif tag == "input" and has.get("type") in ("checkbox", "file"):
            self._fields[has["name"]] = has["value"] if "checked" in has else []
        elif tag == "input":
            self._fields[has["name"]] = has.get("value", "")
            if has["name"] == "form":
                self.forms[has["value"]] = self._fields
        elif tag == "select":
            self._select = has["name"]
        elif tag == "option" and self._select:
            first = self._fields.setdefault(self._select, has["value"])
            self._fields[self._select] = has["value"] if "selected" in has else first

    def handle_endtag(self, tag):
        self._select = None if tag == "select" else self._select


class Client(FlaskClient):
    def __init__(self, lab, live_runs=None):
        live_runs = live_runs or LiveRuns()
        live_runs.broker.connect([])
        app = create_app(lab, live_runs)
        super().__init__(app, app.response_class, use_cookies=True)

    def fields(self, path, form):
        return _Forms(self.get(path).text).forms[form]

    def send(self, path, form, **typed):
        """Only what the screen offers can be filled in. A lone button has no `who` or `why`."""
        fields = self.fields(path, form)
        assert set(typed) <= {*fields, "on", "confirm", "who", "why"}
        return self.post(path, data=fields | typed)

    def sign_in(self, name, password):
        return self.send("/sign-in", "signin", name=name, password=password)


def hub_of(store, status=None, **page):
    store.fleet.report({"bench": status or Status(state=Phase.OFFLINE)})
    home = Home()
    home.hub_store, home.config = store, config.parse({"page": page})
    return Lab(home, hub=True)
