"""Who may see the page, and which requests may start a pump."""

import hashlib
import hmac
import ipaddress
import secrets
import time
from collections import deque
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from flask import (
    Flask,
    Response,
    abort,
    current_app,
    g,
    redirect,
    render_template,
    request,
    url_for,
)
from flask.sessions import SecureCookieSessionInterface
from flask_login import LoginManager, UserMixin, current_user
from flask_wtf.csrf import CSRFError, CSRFProtect

from edge.errors import EnoseError
from edge.lab.lab import Lab
from edge.lab.people import Person
from edge.store.accounts import Account
from edge.store.database import StoreError
from edge.web.site import site

LARGEST_IMPORT, LARGEST_LIST, _LARGEST_FORM = 200_000_000, 10_000_000, 65_536  # bytes
_UPLOADS = {"exchange.importing": LARGEST_IMPORT, "worklist.worklist": LARGEST_LIST}
_SECRET = "page secret"
_PUBLIC = ("static", "style")
_MOST_GUESSES, _GUESSES_S = 10, 60.0
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",  # or the Back button would show a state that is past
}


class Visitor(UserMixin):  # type: ignore[misc]
    """A session ends when the password that began it is changed. No account: `page.password`."""

    def __init__(self, account: Account | None) -> None:
        self.account = account
        proof = account.password_hash if account else site.lab.home.config.page.password
        self.id = hmac.new(
            str(current_app.secret_key).encode(), str(proof).encode(), "sha256"
        ).hexdigest()


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def install(app: Flask, lab: Lab) -> None:
    page = lab.home.config.page
    if not (_is_loopback(page.host) or page.password or lab.people.all()):
        raise EnoseError(
            f"page.host = {page.host!r} is open to the network: set page.password, or make an "
            "account with `enose accounts --add NAME --role analyst`"
        )
    app.secret_key, app.session_interface = (secret := _secret(lab)), _Cookies()
    app.config.update(
        # A browser shares cookies between ports, and a hub may be on its unit's machine.
        SESSION_COOKIE_NAME=f"enose-{hashlib.sha256(secret.encode()).hexdigest()[:8]}",
        SESSION_COOKIE_SAMESITE="Lax",
        WTF_CSRF_FIELD_NAME="token",
        WTF_CSRF_TIME_LIMIT=None,  # a bench's page stays open for days
        WTF_CSRF_SSL_STRICT=False,  # a proxy may not pass on the host's name
        MAX_FORM_PARTS=5000,
    )
    app.extensions["wrong guesses"] = deque[tuple[float, object]](maxlen=1000)
    sign_in = LoginManager(app)
    sign_in.session_protection = None  # a phone's address changes as it is carried about
    sign_in.user_loader(_from_session)
    sign_in.request_loader(_from_header)
    app.before_request(_admit)
    CSRFProtect(app)
    app.register_error_handler(CSRFError, _out_of_date)
    app.after_request(_harden)


def identify(name: str, password: str) -> Visitor | None:
    """`page.password` takes any name."""
    wrong, guesser = current_app.extensions["wrong guesses"], (request.remote_addr, name.casefold())
    since = time.monotonic() - _GUESSES_S
    if sum(at > since and who == guesser for at, who in list(wrong)) >= _MOST_GUESSES:
        raise EnoseError("there were too many wrong passwords: wait a minute")
    shared = site.lab.home.config.page.password
    if shared and hmac.compare_digest(password.encode(), shared.encode()):
        return Visitor(None)
    if site.lab.people.all() and (account := site.lab.people.check(name, password)):
        return Visitor(account)
    wrong.append((time.monotonic(), guesser))
    return None


def person() -> Person:
    found: Person = g.person
    return found


def _admit() -> Any:
    request.max_content_length = _UPLOADS.get(request.endpoint or "", _LARGEST_FORM)
    if request.endpoint in _PUBLIC:
        return None
    page, people = site.lab.home.config.page, site.lab.people
    has_accounts = bool(people.all())
    if not (page.password or has_accounts):
        # Otherwise another site could point its own name at 127.0.0.1 and read the token.
        if not (_is_loopback(page.host) and _is_loopback(urlsplit(f"//{request.host}").hostname)):
            abort(400, "by this address, the page needs an account or page.password")
        g.person = people.without_account()
    elif current_user.is_authenticated:
        account = current_user.account
        g.person = Person(account.name, account.role) if account else people.without_account()
    elif request.endpoint != "people.sign_in":
        return _challenge(has_accounts)
    return None


def _challenge(has_accounts: bool) -> Any:
    if has_accounts and "text/html" in request.headers.get("Accept", ""):
        return redirect(url_for("people.sign_in", next=request.full_path.rstrip("?")), 303)
    if has_accounts and "X-Refresh" in request.headers:  # or the browser would ask in its own way
        return Response("Sign in again.", 401)
    return Response("A password is needed.", 401, {"WWW-Authenticate": 'Basic realm="enose"'})


def _from_session(id: str) -> Visitor | None:
    visitors = [Visitor(account) for account in site.lab.people.all()]
    if site.lab.home.config.page.password:
        visitors.append(Visitor(None))
    return next((visitor for visitor in visitors if visitor.id == id), None)


def _from_header(_: object) -> Visitor | None:
    given = request.authorization
    if not given or given.type != "basic":
        return None
    try:
        return identify(given.username or "", given.password or "")
    except EnoseError:
        return None


def _out_of_date(_: CSRFError) -> Response:
    message = "nothing was done, as this form is out of date or is from another site"
    return Response(render_template("error.html", message=message), 403)


def _harden(response: Response) -> Response:
    for name, value in _HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _secret(lab: Lab) -> str:
    """It is stored, so that forms outlive a restart, and work on every hub of one database."""
    db = lab.store.db
    secret = db.get(_SECRET) or secrets.token_urlsafe()
    with suppress(StoreError), db.write():  # a unit with a full disk must still start
        secret = db.get(_SECRET) or secret
        db.put(_SECRET, secret)
    return secret


def _is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"
