"""Who may see the page, and who may do what."""

import json

import pytest
from click.testing import CliRunner

from edge.cli import main
from edge.errors import EnoseError
from edge.records import RunDetails
from tests import bench
from tests.edge.web.client import Client, hub_of

PASSWORD = "pässword-1"


@pytest.fixture(autouse=True)
def quick_hashes(monkeypatch):
    monkeypatch.setattr("edge.lab.people._HASH", "scrypt:256:8:1")


def test_another_site_cannot_send_commands(store):
    browser = Client(hub_of(store))
    fields = browser.fields("/units/bench", "run")
    for forged in ("", "guess", Client(hub_of(store)).fields("/units/bench", "run")["token"]):
        assert browser.post("/units/bench", data=fields | {"token": forged}).status_code == 403
    assert browser.get("/units/bench", headers={"Host": "rebound.example"}).status_code == 400
    assert "frame-ancestors 'none'" in browser.get("/").headers["Content-Security-Policy"]
    assert not store.commands.waiting()
    browser.post("/units/bench", data=fields)
    assert [order.action for _, order in store.commands.waiting()] == ["measure"]


def test_beyond_loopback_a_password_or_an_account_is_required(store):
    lab = hub_of(store, host="0.0.0.0")
    with pytest.raises(EnoseError, match=r"page\.password"):
        Client(lab)
    browser = Client(hub_of(store, host="0.0.0.0", password=PASSWORD))
    codes = [browser.get("/", auth=a).status_code for a in (None, ("x", "no"), ("x", PASSWORD))]
    assert codes == [401, 401, 200]

    lab.people.add("Ana", "analyst", PASSWORD)
    browser = Client(lab)
    assert browser.get("/", auth=("ana", PASSWORD)).status_code == 200
    lab.people.remove("Ana")  # and the page must not fall open
    assert browser.get("/").status_code == 400


def test_every_address_needs_a_sign_in(lab):
    lab.people.add("Ana", "analyst", PASSWORD)
    browser = Client(lab)
    urls = browser.application.url_map.bind("localhost")
    for rule in browser.application.url_map.iter_rules():
        if rule.endpoint not in ("static", "style", "people.sign_in"):
            path = urls.build(rule.endpoint, dict.fromkeys(rule.arguments, "bench"))
            for method in rule.methods & {"GET", "POST"}:
                assert browser.open(path, method=method).status_code == 401, path


def test_an_operator_cannot_change_a_library_or_release_a_lot(lab):
    bench.stock(lab)
    bench.run(lab, "tea", "a", lot="L", expected="tea")
    lab.queue([RunDetails(kind="training", expected="tea"), RunDetails(sample="bag")])
    lab.home.override("page", password="shared-secret")
    lab.people.add("Ana", "analyst", PASSWORD)
    lab.people.add("Olu", "operator", PASSWORD)
    training, bag = (f"/units/bench/worklist/{entry.id}" for entry in lab.worklist())
    attempts = [
        ("/", "teach", {"label": "tea", "on": "queue"}),
        ("/", "teach", {"label": "tea", "on": "now"}),
        (training, "edit", {"expected": "coffee"}),
        (bag, "edit", {"kind": "training", "expected": "coffee"}),
        ("/results/bench/a", "label", {"label": "tea"}),
        ("/results/bench/tea0", "void", {"why": "none"}),
        ("/results/bench/tea0", "forget", {}),
        ("/units/bench/library", "empty", {}),
        ("/units/bench/library", "sensors", {"without": "2"}),
        ("/lots/one?name=L", "release", {"on": lab.lot("L").basis, "who": "Ana"}),
        ("/import", "import", {}),
        ("/people", "add", {"name": "Eve", "role": "analyst", "password": PASSWORD}),
    ]
    (analyst := Client(lab)).sign_in("Ana", PASSWORD)
    before = lab.results(), lab.worklist(), lab.lots()
    for name, password in (("Olu", PASSWORD), ("anyone", "shared-secret")):
        (operator := Client(lab)).sign_in(name, password)
        token = {"token": operator.fields("/", "run")["token"]}
        for path, form, typed in attempts:
            sent = analyst.fields(path, form) | token | typed
            assert operator.post(path, data=sent).status_code == 403, form
    assert (lab.results(), lab.worklist(), lab.lots()) == before
    assert operator.send("/", "run", sample="bag 2", on="queue").status_code == 303
    operator.send("/units/bench/worklist", "clear", who="Ana")
    assert lab.changes()[-1][1].who == "Ana (no account)"


def test_a_new_password_or_a_removal_ends_the_session(lab):
    lab.people.add("Ana", "analyst", PASSWORD)
    lab.people.add("Olu", "operator", PASSWORD)
    here, there = Client(lab), Client(lab)
    assert [b.sign_in("olu ", PASSWORD).status_code for b in (here, there)] == [303, 303]
    assert here.send("/people", "password", old="wrong", new="another-one").status_code == 422
    here.send("/people", "password", old=PASSWORD, new="another-one")
    assert [browser.get("/").status_code for browser in (here, there)] == [200, 401]
    lab.people.remove("Olu")
    assert here.get("/").status_code == 401


def test_guessing_is_slowed_and_a_sign_in_leads_to_no_other_site(lab):
    lab.people.add("Ana", "analyst", PASSWORD)
    for wanted, reached in (("/lots", "/lots"), ("//a.example", "/"), ("/%5Ca.example", "/")):
        path = f"/sign-in?next={wanted}"
        assert Client(lab).send(path, "signin", name="Ana", password=PASSWORD).location == reached
    browser = Client(lab)
    assert all("is wrong" in browser.sign_in("Ana", f"guess {n}").text for n in range(10))
    assert "wait a minute" in browser.sign_in(" ana", PASSWORD).text


def test_accounts_from_the_command_line(lab):
    def accounts(*arguments, password=PASSWORD):
        return CliRunner().invoke(main, ["accounts", *arguments], input=f"{password}\n").output

    assert "must be an analyst" in accounts("--add", "Olu", "--role", "operator")
    assert "8 to 200" in accounts("--add", "Ana", "--role", "analyst", password="short")
    accounts("--add", "Ana", "--role", "analyst")
    assert "already" in accounts("--add", "ANA", "--role", "analyst")
    assert "must be an analyst" in accounts("--change", "ana", "--role", "operator")
    accounts("--change", "ana", password="another-one")
    assert json.loads(accounts("--json")) == {"name": "Ana", "role": "analyst"}
    assert (lab.people.check("Ana", PASSWORD), lab.people.check("Ana", "another-one").name) == (
        None,
        "Ana",
    )
    assert "another-one" not in lab.people.find("Ana").password_hash
    assert "no accounts" in accounts("--remove", "Ana")
