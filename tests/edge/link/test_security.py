"""The broker configuration that we ship, with TLS, passwords and its ACL."""

import re
import shutil
import socket
import ssl
import subprocess

import pytest

from edge.config import Mqtt
from edge.errors import EnoseError
from edge.link.session import Broker, LinkError
from edge.link.uplink import Uplink
from tests.servers import Watcher, collecting, holds_all, program
from tests.support import ENOSE, ROOT, eventually, record

SECRET = "s3cret-word"


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    """Made by the recipe in the docs."""
    program("openssl")
    folder, page = tmp_path_factory.mktemp("certificates"), (ROOT / "docs/mqtt.md").read_text()
    blocks = re.findall(r"(?ms)^```bash\n(.*?)^```", page)
    recipe = "".join(block for block in blocks if "openssl" in block)
    recipe = recipe.replace("DNS:hub.example.org", "IP:127.0.0.1").replace("lab-1", "a")
    subprocess.run(["sh", "-ec", recipe], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def secured(mosquitto, certificates, tmp_path):
    """Restarts the broker on the shipped files. Returns the settings for a user."""
    shipped, ca = ROOT / "deploy/mosquitto", tmp_path / "certs/ca.crt"
    shutil.copytree(certificates, ca.parent)
    (tmp_path / "acl").write_text((shipped / "acl").read_text())
    (tmp_path / "passwords").write_text(
        "".join(f"{u}:{SECRET}\n" for u in ("hub", "viewer", "a", "b"))
    )
    subprocess.run([program("mosquitto_passwd"), "-U", tmp_path / "passwords"], check=True)
    text = (shipped / "mosquitto.conf").read_text().replace("8883", f"{mosquitto.port} 127.0.0.1")
    text = text.replace("/etc/mosquitto", str(tmp_path)).replace(
        "/var/lib/mosquitto", str(tmp_path)
    )
    mosquitto.restart(whole=text)

    def settings(user, certificate=False):
        url = f"mqtts://127.0.0.1:{mosquitto.port}"
        if not certificate:
            return Mqtt(url, user, SECRET, str(ca))
        mosquitto.restart(
            whole=text.replace("\n#cafile", "\ncafile")
            .replace("\n#req", "\nreq")
            .replace("\n#use", "\nuse")
        )
        own = certificates / user
        return Mqtt(url, ca_file=str(ca), cert_file=f"{own}.crt", key_file=f"{own}.key")

    return settings


def signed_in(mosquitto, settings):
    def prepare(client):
        client.tls_set(settings.ca_file)
        client.username_pw_set(settings.username, settings.password)

    return Watcher(mosquitto.port, prepare=prepare)


def test_records_reach_the_hub_over_tls(secured, store, hub_home):
    store.records.add([record("a")])
    hub = secured("hub")
    hub_home.override("mqtt", username="hub", password=SECRET, ca_file=hub.ca_file)
    with collecting(hub_home, hub.broker) as central, Uplink("a", secured("a"), store, print):
        eventually(lambda: not len(store.outbox))
        assert holds_all(central, store)


def test_a_unit_is_confined_to_its_own_topics(secured, mosquitto):
    with (
        signed_in(mosquitto, secured("viewer")) as viewer,
        signed_in(mosquitto, secured("a")) as a,
        signed_in(mosquitto, secured("b")) as b,
        signed_in(mosquitto, secured("hub")) as hub,
    ):
        for topic in ("b/result", "b/cmd", "b/ack", "b/status", "a/ack", "a/cmd", "a/result"):
            a.send(f"enose/{topic}", "x")
        viewer.send("enose/a/cmd", "x")
        b.send("enose/b/result", "x")
        for unit in "ba":
            hub.send(f"enose/{unit}/cmd", "x")
        eventually(lambda: len(viewer.messages) >= 4 and a.messages)
    assert [m.topic[6:] for m in viewer.messages] == ["a/result", "b/result", "b/cmd", "a/cmd"]
    assert [m.topic for m in a.messages] == ["enose/a/cmd"]


def test_a_client_certificate_signs_a_unit_in(secured):
    session = Broker(secured("a", certificate=True)).connect("a", {})
    own, other = (session.publish(f"enose/{unit}/result", b"x") for unit in "ab")
    eventually(lambda: not (session.poll(0.1) or session.unconfirmed))
    session.close()
    assert (own in session.refused, other in session.refused) == (False, True)


def as_on_python_3_13(*, cafile, make=ssl.create_default_context):
    context = make(cafile=cafile)
    context.verify_flags |= ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def shake_hands_strictly(port, ca):
    with socket.create_connection(("127.0.0.1", port)) as plain:
        as_on_python_3_13(cafile=ca).wrap_socket(plain, server_hostname="127.0.0.1").close()


def test_the_recipe_satisfies_a_strict_client(secured, mosquitto):
    shake_hands_strictly(mosquitto.port, secured("a").ca_file)


def test_an_authority_that_python_3_11_takes_is_taken_on_3_13(secured, mosquitto, monkeypatch):
    settings = secured("a")
    # The same key and name, without the key usage, as Mosquitto's manual would have it.
    plain = ["-subj", "/CN=enose authority", "-key", settings.ca_file.replace(".crt", ".key")]
    subprocess.run(["openssl", "req", "-x509", *plain, "-out", settings.ca_file], check=True)
    with pytest.raises(ssl.SSLCertVerificationError, match="key usage"):
        shake_hands_strictly(mosquitto.port, settings.ca_file)
    monkeypatch.setattr(ssl, "create_default_context", as_on_python_3_13)
    Broker(settings).connect("a", {}).close()


def test_an_untrusted_or_misnamed_broker_is_refused(secured):
    good = secured("a")
    for settings in (
        Mqtt(good.broker),
        Mqtt(good.broker.replace("127.0.0.1", "localhost"), ca_file=good.ca_file),
    ):
        with pytest.raises(LinkError, match="CERTIFICATE_VERIFY_FAILED"):
            Broker(settings).connect("a", {})
    with pytest.raises(EnoseError, match="mqtts://"):
        Broker(Mqtt("mqtt://127.0.0.1", ca_file=good.ca_file))


@pytest.mark.parametrize(
    "address", ["mqtts://a:wrong-{0}@127.0.0.1:{1}", "http://a:{0}@127.0.0.1:{1}"]
)
def test_a_secret_is_never_printed(secured, mosquitto, home, address):
    broker = address.format(SECRET, mosquitto.port)
    (home / "enose.toml").write_text(
        f'[mqtt]\nbroker = "{broker}"\nca_file = "{secured("a").ca_file}"'
    )
    done = subprocess.run([*ENOSE, "doctor", "--sim"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "broker" in done.stderr
    assert SECRET not in done.stdout + done.stderr
