"""A signed list of files: an SSH signature, then the JSON that it signs.

One file, so that a unit can never fetch a new signature with an old list. OpenSSH does the
cryptography, and needs no clock.
"""

import hashlib
import json
import re
import subprocess
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from deploy import VERSION, DeployError

MAX_BYTES = 1_000_000
DATA = "data"  # in place of a platform, for a library or a method
_END = b"-----END SSH SIGNATURE-----\n"


@dataclass(frozen=True)
class File:
    name: str
    size: int
    sha256: str
    since: int = 0  # for data that is carried from list to list: the sequence that first sent it

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w.+-]*", self.name) or not re.fullmatch(
            r"[0-9a-f]{64}", self.sha256
        ):
            raise DeployError(f"{self.name!r} is not a plain file name with a SHA-256")

    def matches(self, path: Path) -> bool:
        return path.exists() and path.stat().st_size == self.size and sha256(path) == self.sha256


@dataclass(frozen=True)
class Manifest:
    channel: str
    platform: str
    sequence: int
    version: str
    files: list[File]
    product: str = "enose"
    updater: int = VERSION

    def sign(self, key: Path) -> bytes:
        body = json.dumps(asdict(self), indent=1).encode()
        return _ssh_keygen(body, "sign", "-f", key, "-n", _namespace(self.platform)) + body


def name(channel: str, platform: str) -> str:
    return f"{channel}-{platform}.signed"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def verify(signed: bytes, signers: Path, channel: str, platform: str) -> Manifest:
    """Nothing is parsed until a trusted key has vouched for it."""
    signature, end, body = signed.partition(_END)
    with tempfile.NamedTemporaryFile() as file:
        file.write(signature + end)
        file.flush()
        options = "-f", signers, "-I", "enose", "-n", _namespace(platform), "-s", file.name
        try:
            _ssh_keygen(body, "verify", *options)
        except DeployError as error:
            raise DeployError(f"{name(channel, platform)} has no valid signature") from error
    fields = json.loads(body)
    if fields["updater"] > VERSION:
        raise DeployError("this release needs a newer updater: run its installer")
    for key, ours in {"product": "enose", "channel": channel, "platform": platform}.items():
        if fields[key] != ours:
            raise DeployError(f"it is signed for {key} {fields[key]}, but this unit's is {ours}")
    files = [
        File(file["name"], file["size"], file["sha256"], file.get("since", 0))
        for file in fields["files"]
    ]
    return Manifest(channel, platform, int(fields["sequence"]), str(fields["version"]), files)


def _namespace(platform: str) -> str:
    """Apart, so that a key can be trusted with libraries and not with code."""
    return "enose-data" if platform == DATA else "enose-release"


def _ssh_keygen(body: bytes, *arguments: object) -> bytes:
    command = ["ssh-keygen", "-Y", *map(str, arguments)]
    done = subprocess.run(command, input=body, capture_output=True, check=False)
    if done.returncode:
        raise DeployError(f"ssh-keygen: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
