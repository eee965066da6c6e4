"""The page, over a store. A hub serves it for a fleet, and a unit for itself."""

import socket
import threading

from flask import Flask, Response, render_template
from jinja2 import ChoiceLoader, PackageLoader
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from edge import reports
from edge.errors import EnoseError
from edge.lab.lab import Lab
from edge.link.live import LiveRuns
from edge.web import downloads, guard, orders, views
from edge.web.site import Site

HUB_PORT, UNIT_PORT = 8080, 8081


def create_app(lab: Lab, live_runs: LiveRuns) -> Flask:
    app, site = Flask(__name__), Site(lab, live_runs)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.loader = ChoiceLoader([PackageLoader(__name__), reports.TEMPLATES])
    app.jinja_env.globals["own_unit"] = site.own_unit
    guard.install(app, lab.home.config.page)
    for part in (views, orders, downloads):
        part.install(app, site)

    @app.get("/style.css")
    def style() -> Response:
        return Response(render_template("style.css"), mimetype="text/css")

    @app.errorhandler(EnoseError)
    @app.errorhandler(403)
    @app.errorhandler(404)
    def explain(error: Exception) -> Response:
        if isinstance(error, HTTPException):
            return Response(render_template("error.html", message=error.description), error.code)
        return Response(render_template("error.html", message=str(error)), 400)

    return app


def serve(lab: Lab, live_runs: LiveRuns) -> str:
    """Serve on background threads until the process ends. Returns the page's address."""
    app, host, port = (
        create_app(lab, live_runs),
        lab.home.config.page.host,
        lab.home.config.page.port,
    )
    if port is None:
        port = HUB_PORT if lab.is_hub else UNIT_PORT
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    server = create_server(app, sockets=[listener], max_request_body_size=65_536)
    threading.Thread(target=server.run, name="page", daemon=True).start()
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
