"""A folder of releases, on a web server or a USB stick. Nothing from it is trusted."""

import base64
import http.client
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from deploy import DeployError
from deploy.manifest import MAX_BYTES, File

_TIMEOUT_S, _CHUNK = 60, 1 << 16


class Source:
    def __init__(self, place: str) -> None:
        url = urlsplit(
            place if place.startswith(("http://", "https://")) else Path(place).resolve().as_uri()
        )
        self.url = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl().rstrip("/")
        self._login = url.username and f"{unquote(url.username)}:{unquote(url.password or '')}"
        self.fetched = 0  # bytes

    def read(self, name: str) -> bytes | None:
        """A small file, or None if there is none."""
        with self._explained():
            try:
                with self._open(name) as response:
                    return bytes(response.read(MAX_BYTES))
            except urllib.error.URLError as error:
                if getattr(error, "code", 0) == 404 or isinstance(error.reason, FileNotFoundError):
                    return None
                raise

    def fetch(self, file: File, cache: Path) -> Path:
        """Download what is missing of it, and check the whole."""
        path = cache / file.sha256 / file.name
        if file.matches(path):
            return path
        path.parent.mkdir(exist_ok=True)
        have = path.stat().st_size if path.exists() else 0
        have *= have < file.size  # a whole file that did not match is of no use
        with self._explained(), self._open(f"files/{file.sha256}", have) as response:
            have *= getattr(response, "status", None) == 206  # some servers ignore a range
            with path.open("ab" if have else "wb") as out:
                while chunk := response.read1(min(_CHUNK, file.size - out.tell())):
                    self.fetched += out.write(chunk)
        if path.stat().st_size < file.size:
            raise DeployError(f"the download of {file.name} was cut short, and will resume")
        if not file.matches(path):
            path.unlink()
            raise DeployError(f"{file.name} does not match its signed hash")
        return path

    def _open(self, name: str, start: int = 0) -> Any:
        request = urllib.request.Request(f"{self.url}/{name}")
        if start:
            request.add_header("Range", f"bytes={start}-")
        if self._login:  # not passed on if the server redirects elsewhere
            token = base64.b64encode(self._login.encode()).decode()
            request.add_unredirected_header("Authorization", f"Basic {token}")
        return urllib.request.urlopen(request, timeout=_TIMEOUT_S)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, http.client.HTTPException) as error:
            raise DeployError(f"cannot fetch from {self.url}: {error}") from error
