"""Libraries and methods on their way to a fleet."""

import pytest

from deploy import DeployError, manifest, release
from tests.servers import program


class Office:
    def __init__(self, folder):
        program("ssh-keygen")
        self.out, self.key = folder / "releases", folder / "keys/release"
        release.make_keys(self.key.parent)

    def send(self, channel, library=None, method=None):
        files = []
        for name, content in (("l.zip", library), ("m.toml", method)):
            files.append(content and self.out.with_name(name))
            if content:
                files[-1].write_text(content)
        release.send_data(self.out, self.key, channel, *files)

    def promote(self):
        release.promote(self.out, self.key)

    def offers(self, channel):
        """What a unit gets that looks only now: the library, then the method."""
        signed = (self.out / manifest.name(channel, "data")).read_bytes()
        listing = manifest.verify(signed, self.key.with_name("allowed_signers"), channel, "data")
        files = sorted(listing.files, key=lambda file: file.name)
        return [(self.out / "files" / file.sha256).read_text() for file in files]


@pytest.fixture
def office(tmp_path, monkeypatch):
    monkeypatch.setattr(release, "check_data", lambda folder: None, raising=False)
    return Office(tmp_path)


def test_sending_one_does_not_withdraw_the_other(office):
    office.send("canary", library="tea")
    office.send("canary", method="k = 3")
    office.promote()
    assert office.offers("canary") == office.offers("stable") == ["tea", "k = 3"]
    office.send("stable", library="coffee")
    assert office.offers("stable") == ["coffee", "k = 3"]


def test_each_channel_keeps_the_newest_that_was_meant_for_it(office):
    office.send("stable", library="tea")
    office.send("canary", library="untried")
    office.send("stable", method="k = 3")
    assert office.offers("stable") == ["tea", "k = 3"]
    office.send("canary", method="k = 4")
    assert office.offers("canary") == ["untried", "k = 4"]
    office.send("stable", library="urgent")
    office.send("canary", method="k = 5")
    office.promote()
    assert office.offers("stable") == ["urgent", "k = 5"]


def test_only_what_was_signed_before_is_carried_over(office):
    office.send("canary", library="tea")
    (stored,) = (office.out / "files").iterdir()
    stored.write_text("te")
    with pytest.raises(DeployError, match="damaged"):
        office.send("canary", method="k = 3")
    signed = office.out / manifest.name("canary", "data")
    signed.write_text(signed.read_text().replace('"size": 3', '"size": 2'))
    with pytest.raises(DeployError, match="no valid signature"):
        office.send("canary", method="k = 3")


def test_what_the_product_cannot_read_is_not_signed(tmp_path):
    office = Office(tmp_path)
    office.send("canary", method="[method]\nk = 3")
    for wrong, reason in [({"method": "[method]\nkk = 3"}, "kk"), ({"library": "PK"}, "library")]:
        with pytest.raises(DeployError, match=f"nothing was signed.*{reason}"):
            office.send("canary", **wrong)
    assert office.offers("canary") == ["[method]\nk = 3"]
