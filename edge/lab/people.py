"""Named accounts, and what each role may do."""

import threading
from collections.abc import Iterable
from typing import NamedTuple

from edge.errors import EnoseError
from edge.records import Action, RunDetails, clean_label
from edge.store import Store
from edge.store.accounts import Account

OPERATOR, ANALYST = ROLES = ("operator", "analyst")
SHORTEST_PASSWORD = 8
_LONGEST_PASSWORD = 200
_OPERATORS_ACTIONS = ("measure", "abort", "queue", "edit", "move", "remove")
# Of the settings that OWASP holds to be equally strong, the one that needs least memory: 8 MB.
_HASH = "scrypt:8192:8:10"
_hashing = threading.Lock()  # so that many attempts at once cannot crowd a unit's memory


class NotPermitted(EnoseError):
    pass


class Person(NamedTuple):
    name: str  # empty for someone without an account
    role: str

    @property
    def is_analyst(self) -> bool:
        return self.role == ANALYST

    def must_be_analyst(self) -> None:
        if not self.is_analyst:
            raise NotPermitted("only an analyst may do that")

    def must_be_allowed(self, action: Action, runs: Iterable[RunDetails] = ()) -> None:
        """An operator may measure a training run that is queued, but may not make one."""
        teaches = any(run.kind == "training" and not run.id for run in runs)
        if teaches or action not in _OPERATORS_ACTIONS:
            self.must_be_analyst()


class People:
    def __init__(self, store: Store) -> None:
        self._db, self._accounts = store.db, store.accounts

    def all(self) -> list[Account]:
        return self._accounts.all()

    def find(self, name: str) -> Account | None:
        key = " ".join(name.split()).casefold()
        return next((account for account in self.all() if account.name.casefold() == key), None)

    def without_account(self) -> Person:
        """Whoever may use the page can do everything, until there are accounts."""
        return Person("", OPERATOR if self.all() else ANALYST)

    def check(self, name: str, password: str) -> Account | None:
        from werkzeug.security import check_password_hash

        if not (account := self.find(name)):
            _hashed(password)  # so that the delay does not tell which names exist
            return None
        with _hashing:
            return account if check_password_hash(account.password_hash, password) else None

    def add(self, name: str, role: str, password: str) -> Account:
        account = Account(clean_label(name, "name"), _checked(role), _new_hash(password))
        with self._db.write():
            if self.find(name):
                raise EnoseError(f"there is an account {account.name!r} already")
            self._accounts.save(account)
            self._keep_an_analyst()
        return account

    def change(self, name: str, *, role: str | None = None, password: str | None = None) -> Account:
        new_hash = None if password is None else _new_hash(password)
        with self._db.write():
            old = self._get(name)
            account = Account(old.name, _checked(role or old.role), new_hash or old.password_hash)
            self._accounts.save(account)
            self._keep_an_analyst()
        return account

    def remove(self, name: str) -> None:
        """What they did stays in the history, under their name."""
        with self._db.write():
            self._accounts.delete(self._get(name).name)
            self._keep_an_analyst()

    def _get(self, name: str) -> Account:
        if not (account := self.find(name)):
            raise EnoseError(f"there is no account {name!r}: see `enose accounts`")
        return account

    def _keep_an_analyst(self) -> None:
        roles = {account.role for account in self.all()}
        if roles and ANALYST not in roles:
            raise EnoseError("one account must be an analyst's, or nobody could release a lot")


def _checked(role: str) -> str:
    if role not in ROLES:
        raise EnoseError(f"a role is {' or '.join(ROLES)}, not {role!r}")
    return role


def _new_hash(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= _LONGEST_PASSWORD:
        raise EnoseError(f"a password has {SHORTEST_PASSWORD} to {_LONGEST_PASSWORD} characters")
    return _hashed(password)


def _hashed(password: str) -> str:
    from werkzeug.security import generate_password_hash

    with _hashing:
        return generate_password_hash(password, _HASH)
