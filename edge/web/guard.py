"""Who may see the page, and which requests may start a pump."""

import hmac
import ipaddress
import secrets

from flask import Flask, Response, abort, request

from edge.config import Page
from edge.errors import EnoseError

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


def install(app: Flask, page: Page) -> None:
    if not page.password:
        if not _is_loopback(page.host):
            raise EnoseError(f"page.host = {page.host!r} is open to the network: set page.password")
        # Otherwise another site could point its own name at 127.0.0.1 and read the token.
        app.config["TRUSTED_HOSTS"] = ["localhost", "127.0.0.1", "[::1]", page.host]
    token = app.jinja_env.globals["token"] = secrets.token_urlsafe()

    @app.before_request
    def check() -> Response | None:
        given = request.authorization and request.authorization.password
        if page.password and not _same(given or "", page.password):
            return Response(
                "A password is needed.", 401, {"WWW-Authenticate": 'Basic realm="enose"'}
            )
        if request.method == "POST" and not _same(request.form.get("token", ""), token):
            abort(403, "This form is out of date, or is from another site. Reload the page.")
        return None

    @app.after_request
    def harden(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
