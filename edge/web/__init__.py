"""The page, over a store. A hub serves it for a fleet, and a unit for itself."""

import socket
import threading

from flask import Flask
from waitress.server import create_server

from edge.config import Config
from edge.link.board import Board
from edge.store import Store
from edge.web import guard, views

HUB_PORT, UNIT_PORT = 8080, 8081


def create_app(store: Store, config: Config, board: Board, own_unit: str | None = None) -> Flask:
    app = Flask(__name__)
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    guard.install(app, config.page)
    views.install(app, views.Site(store, config, board, own_unit))
    return app


def serve(store: Store, config: Config, board: Board, own_unit: str | None = None) -> str:
    """Serve on background threads until the process ends. Returns the page's address."""
    app, host = create_app(store, config, board, own_unit), config.page.host
    port = config.page.port
    if port is None:
        port = UNIT_PORT if own_unit else HUB_PORT
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.create_server((host, port), family=family)
    server = create_server(app, sockets=[listener], max_request_body_size=65_536)
    threading.Thread(target=server.run, name="page", daemon=True).start()
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
