"""Signing in, and the accounts."""

import re

from flask import Blueprint, redirect, render_template, request, session, url_for
from flask_login import login_user, logout_user
from werkzeug import Response
from wtforms import PasswordField, ValidationError

from edge.errors import EnoseError
from edge.lab.people import ROLES, SHORTEST_PASSWORD
from edge.web.forms import NEEDED, Choice, Form, Text
from edge.web.guard import Visitor, identify, person
from edge.web.site import site

screens = Blueprint("people", __name__)
_NEW = {"autocomplete": "new-password"}
_LENGTH = f"At least {SHORTEST_PASSWORD} characters."


class SignIn(Form):
    blames = "password"
    name = Text("Name", render_kw={"autocomplete": "username", "autocapitalize": "none"})
    password = PasswordField("Password", NEEDED, render_kw={"autocomplete": "current-password"})

    def sign_in(self) -> None:
        if not (visitor := identify(self.name.data or "", str(self.password.data))):
            raise EnoseError("that name or password is wrong")
        session["who"] = self.name.data
        login_user(visitor)


class Add(Form):
    blames = "password"
    name = Text("Name", NEEDED)
    role = Choice("Role", ROLES)
    password = PasswordField("Password", NEEDED, description=_LENGTH, render_kw=_NEW)

    def add(self) -> str:
        person().must_be_analyst()
        account = site.lab.people.add(str(self.name.data), self.role.data, str(self.password.data))
        if not person().name:  # it is the first, and its maker must not be locked out
            login_user(Visitor(account))
        return f"{account.name} can now sign in as an {account.role}"


class Change(Form):
    name = Choice("Account")
    role = Choice("New role", ROLES, none="as it is")
    password = PasswordField("New password", description="Empty keeps it.", render_kw=_NEW)

    def change(self) -> str:
        person().must_be_analyst()
        name, password = self.name.data, self.password.data or None
        if self.pressed == "remove":
            site.lab.people.remove(name)
            return f"the account of {name} is deleted"
        account = site.lab.people.change(name, role=self.role.data, password=password)
        if account.name == person().name:
            login_user(Visitor(account))
        return f"{name} is an {account.role}" + (", with a new password" if password else "")


class Password(Form):
    blames = "new"
    old = PasswordField("Your password", NEEDED, render_kw={"autocomplete": "current-password"})
    new = PasswordField("Your new password", NEEDED, description=_LENGTH, render_kw=_NEW)

    def validate_old(self, field: PasswordField) -> None:
        visitor = identify(person().name, str(field.data))
        if not (visitor and visitor.account):
            raise ValidationError("that is not your password")

    def change(self) -> str:
        login_user(Visitor(site.lab.people.change(person().name, password=self.new.data)))
        return "your password is changed"


@screens.route("/sign-in", methods=["GET", "POST"])
def sign_in() -> str:
    wanted = request.args.get("next", "")
    is_ours = re.fullmatch(r"/(?![/\\])[!-~]*", wanted)
    (form := SignIn()).carry_out(form.sign_in, wanted if is_ours else url_for("bench.home"))
    return render_template("sign-in.html", form=form)


@screens.post("/sign-out")
def sign_out() -> Response:
    logout_user()
    session.pop("who", None)
    return redirect(url_for(".sign_in"), 303)


@screens.route("/people", methods=["GET", "POST"])
def people() -> str:
    accounts = site.lab.people.all()
    add, change, password = Add(role=ROLES[0 if accounts else 1]), Change(), Password()
    change.name.offer(account.name for account in accounts)
    add.carry_out(add.add)
    change.carry_out(change.change)
    password.carry_out(password.change)
    return render_template(
        "people.html", accounts=accounts, add=add, change=change, password=password
    )
