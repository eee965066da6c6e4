"""The page as a lab deploys it: from another address, behind TLS, and on two hubs."""

import os
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from tests.edge.web.stage import Server, fill, press, send, unit
from tests.servers import answers, free_port, program
from tests.support import QUICK_TOML, ROOT, eventually

pytestmark = pytest.mark.slow
PASSWORD = "change this too"
ADDRESS = "192.0.2.10"  # kept for examples, and here it exists only in the test's own namespace


def measure(page, sample):
    fill(page, "run", sample=sample)
    press(page, f"Measure {sample}")
    expect(page.locator("#card .subject a")).to_have_text(sample)


def test_with_a_password_from_another_address(request, tmp_path):
    if not os.environ.get("ENOSE_IN_NAMESPACE"):
        alone = [program("unshare"), "--map-root-user", "--net"]
        if subprocess.run([*alone, "true"]).returncode:
            pytest.skip("this system allows no network namespace")
        ip = program("ip", "/usr/sbin")
        script = f'{ip} link set lo up && {ip} address add {ADDRESS} dev lo && exec "$@"'
        again = [sys.executable, "-m", "pytest", "-q", "-m", "slow", request.node.nodeid]
        env = os.environ | {"ENOSE_IN_NAMESPACE": "1", "CI": "true"}  # so that it cannot skip
        subprocess.run([*alone, "sh", "-c", script, "-", *again], env=env, cwd=ROOT, check=True)
        return
    settings = f'{QUICK_TOML}[page]\nhost = "{ADDRESS}"\npassword = "{PASSWORD}"'
    with unit(tmp_path / "unit", settings=settings, host=ADDRESS) as server:
        credentials = {"username": "anyone", "password": PASSWORD}
        new_page, address = request.getfixturevalue("new_page"), server.start().wait().address
        assert new_page(address, http_credentials=credentials | {"password": "no"}).title() == ""
        page = new_page(address, http_credentials=credentials)
        assert not page.evaluate("() => isSecureContext")
        measure(page, "bag 1")


def test_behind_a_tls_proxy(tmp_path, new_page, spawn):
    """With the proxy's settings as the manual gives them."""
    key, certificate, port = tmp_path / "hub.key", tmp_path / "hub.crt", free_port()
    make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=127.0.0.1".split()  # noqa: SIM905
    subprocess.run([program("openssl"), *make, "-keyout", key, "-out", certificate], check=True)
    with unit(tmp_path / "unit", settings=f'{QUICK_TOML}[page]\npassword = "{PASSWORD}"') as server:
        (block,) = re.findall(r"(?ms)^```nginx\n(.*?)^```", (ROOT / "docs/page.md").read_text())
        block = block.replace("443", f"127.0.0.1:{port}").replace("8080", str(server.port))
        spools = [f"{kind}_temp_path {tmp_path};" for kind in ("client_body", "proxy")]
        (file := tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}\n"
            f"http {{ access_log off; {' '.join(spools)}\n"
            f"{block.replace('/etc/nginx', str(tmp_path))} }}"
        )
        spawn(program("nginx", "/usr/sbin"), "-e", "stderr", "-c", file)
        server.start().wait()
        eventually(lambda: answers(port))
        address, trust = f"https://127.0.0.1:{port}", {"ignore_https_errors": True}
        credentials = {"username": "anyone", "password": PASSWORD}
        measure(new_page(address, http_credentials=credentials, **trust), "bag 1")

        server.lab.people.add("Ana", "analyst", "her own password")
        page = new_page(address, **trust)
        fill(page, "signin", name="Ana", password="her own password")
        page.keyboard.press("Enter")
        measure(page, "bag 2")
        assert server.lab.results()[-1].ticket.operator == "Ana"
        assert [(c["secure"], c["httpOnly"]) for c in page.context.cookies()] == [(True, True)]


def test_two_hubs_on_one_database_show_the_same(tmp_path, postgres, mosquitto, new_page):
    shared, broker = f'[hub]\ndatabase = "{postgres()}"', ("--broker", mosquitto.url)
    slow = "[protocol]\nrate_hz = 2\nreaction_s = 20000"
    with (
        Server(tmp_path / "a", "hub", *broker, settings=shared) as a,
        Server(tmp_path / "b", "hub", *broker, settings=shared) as b,
        unit(tmp_path / "unit", *broker, settings=slow) as own,
    ):
        a.lab.people.add("Ana", "analyst", PASSWORD)
        for server in (a, b, own):
            server.start()
        first = new_page(a.wait().address, 1280)
        fill(first, "signin", name="Ana", password=PASSWORD)
        first.keyboard.press("Enter")
        first.get_by_role("link", name="bench").click()
        second = new_page(b.wait().address, 1280, storage_state=first.context.storage_state())
        second.get_by_role("link", name="bench").click()  # signed in there too

        def both(selector, words):
            for page in (first, second):
                expect(page.locator(selector)).to_contain_text(words)

        send(first, "run", "Add to the worklist", sample="bag 1")
        both("#waiting", "bag 1")
        press(second, "Measure bag 1")
        both("#card", "The injection was due")
        first.locator("summary", has_text="Abort").click()
        press(first, "Yes, abort it")
        both("#card", "Invalid")
        own.kill()
        both("#card", "Offline")
        send(second, "run", "Add to the worklist", sample="bag 2")
        both("#commands", "has not answered yet")
        press(first, "Withdraw")
        expect(second.locator("#commands")).to_be_empty()
