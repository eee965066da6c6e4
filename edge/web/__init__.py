"""The page, over a lab. A hub serves it for a fleet, and a unit for itself."""

import socket
import threading
import time

from flask import Flask, Response, render_template, request
from jinja2 import ChoiceLoader, PackageLoader
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from edge import reports
from edge.errors import EnoseError
from edge.lab.lab import Lab
from edge.lab.people import NotPermitted
from edge.link.live import LiveRuns
from edge.records import new_id
from edge.web import (
    bench,
    controls,
    downloads,
    exchange,
    fleet,
    guard,
    libraries,
    lots,
    people,
    results,
    worklist,
)
from edge.web.site import PAGE_ROWS, Site

HUB_PORT, UNIT_PORT = 8080, 8081
_PARTS = (bench, controls, downloads, exchange, fleet, libraries, lots, people, results, worklist)
_THREADS = 8  # so that an import or two never keeps an abort waiting


def create_app(lab: Lab, live_runs: LiveRuns) -> Flask:
    app = Flask(__name__)
    site = app.extensions["site"] = Site(lab, live_runs)
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.loader = ChoiceLoader([PackageLoader(__name__), reports.TEMPLATES])
    app.jinja_env.globals.update(
        site=site, own_unit=site.own_unit, page_rows=PAGE_ROWS, new_id=new_id, clock=time.time
    )
    guard.install(app, lab)
    for part in _PARTS:
        app.register_blueprint(part.screens)

    @app.get("/style.css")
    def style() -> Response:
        return Response(render_template("style.css"), mimetype="text/css")

    for kind in (EnoseError, 400, 403, 404, 413):
        app.register_error_handler(kind, _explain)
    app.after_request(_mark_refusals)
    return app


def serve(lab: Lab, live_runs: LiveRuns) -> str:
    """Serve on background threads until the process ends. Returns the page's address."""
    app, page = create_app(lab, live_runs), lab.home.config.page
    if lab.is_hub:
        lab.fleet.conditions()  # reads the failed controls once, so that no screen waits for that
    host, port = page.host, page.port
    if port is None:
        port = HUB_PORT if lab.is_hub else UNIT_PORT
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    server = create_server(
        app,
        sockets=[listener],
        threads=_THREADS,
        max_request_body_size=guard.LARGEST_LIST if lab.is_hub else guard.LARGEST_IMPORT,
        trusted_proxy="127.0.0.1",
        trusted_proxy_headers="x-forwarded-proto x-forwarded-for",
    )
    threading.Thread(target=server.run, name="page", daemon=True).start()
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"


def _explain(error: Exception) -> Response:
    message, code = str(error), 403 if isinstance(error, NotPermitted) else 400
    if isinstance(error, HTTPException):
        message, code = str(error.description), error.code or code
    if code == 413:
        message = "that is too much to send at once"
    return Response(render_template("error.html", message=message), code)


def _mark_refusals(response: Response) -> Response:
    """A form that worked redirects. So one that is shown again was refused."""
    if request.method == "POST" and response.status_code == 200:
        response.status_code = 422
    return response
