"""`enose accounts`: the accounts that sign in to the page."""

import sys
from typing import TYPE_CHECKING

import click

from edge.cli.options import text, with_lab
from edge.cli.output import emit, json_option, table, tell

if TYPE_CHECKING:
    from edge.lab.lab import Lab


@click.command()
@with_lab
@click.option("--add", type=text, metavar="NAME", help="Make an account. It asks for a password.")
@click.option("--change", type=text, metavar="NAME", help="Set its --role, or else its password.")
@click.option("--remove", type=text, metavar="NAME", help="Delete an account.")
@click.option("--role", type=click.Choice(["operator", "analyst"], case_sensitive=False))
@json_option
def accounts(
    lab: "Lab",
    add: str | None,
    change: str | None,
    remove: str | None,
    role: str | None,
    as_json: bool,
) -> None:
    """List or change the page's accounts. Once there is one, the page asks people to sign in."""
    if sum(map(bool, (add, change, remove))) > 1:
        raise click.UsageError("give only one of --add, --change and --remove")
    if add and role:
        lab.people.add(add, role, _password())
    elif change:
        lab.people.change(change, role=role, password=None if role else _password())
    elif add or role:
        raise click.UsageError("give --role with --add or --change")
    elif remove:
        lab.people.remove(remove)
    rows = [(account.name, account.role) for account in lab.people.all()]
    if as_json:
        for name, its_role in rows:
            emit({"name": name, "role": its_role})
    elif rows:
        table(["name", "role"], rows)
    else:
        tell("there are no accounts: make one with `enose accounts --add NAME --role analyst`")


def _password() -> str:
    """Never an option, which other users of the machine could see."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().rstrip("\r\n")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))


COMMANDS = (accounts,)
