"""Topics and wire formats. docs/mqtt.md describes them for other programs."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from edge.errors import EnoseError
from edge.records import (
    Command,
    Count,
    JournalEntry,
    Live,
    Lot,
    Name,
    Provisional,
    Reply,
    Result,
    Sha256,
    Status,
)
from edge.store.intake import Part

T = TypeVar("T")
MAX_MESSAGE = 64_000
PART_OVERHEAD = 440  # its header line, topic and MQTT's own bytes
_MAX_INCOMING = 256_000
_MAX_TRACE = 50_000_000


class MessageError(EnoseError):
    pass


class Stored(Struct, frozen=True):
    id: Name
    revision: Count
    checksum: Count | None = None  # of the corrections that it holds


class Audit(Struct, frozen=True):
    """What a hub holds of one unit's."""

    blocks: tuple[tuple[Count, int, Count, Count], ...]  # number, checksum, traces, last sequence
    notices: int


class Ack(Struct, frozen=True, kw_only=True):
    """The hub has committed these. An empty list only says that it is listening."""

    version: Literal[1] = 1
    hub: Name  # changes when the hub is restored, so that units send everything again
    format: Count = 1  # the newest that the hub understands
    unit_id: Name | None = None
    stored: tuple[Stored, ...] = ()
    notices: tuple[tuple[str, Count], ...] = ()  # lots and changes, by key and checksum
    corrected: Result | None = None  # the hub's copy, which holds corrections that the unit lost
    audit: Audit | None = None
    name_is_shared: bool = False


class PartHeader(Struct, frozen=True, kw_only=True):
    """The first line of a trace message. Bytes `start` onwards of the packed trace follow."""

    version: Literal[1] = 1
    id: Name
    sha256: Sha256  # of the whole packed trace
    size: Annotated[int, Meta(ge=1, le=_MAX_TRACE)]
    start: Count
    unit_id: Name | None = None


KINDS = {
    "status": Status,
    "result": Result,
    "trace": PartHeader,
    "lot": Lot,
    "change": JournalEntry,
    "live": Live,
    "provisional": Provisional,
    "cmd": Command,
    "reply": Reply,
    "ack": Ack,
}


def topic(unit: str, kind: str) -> str:
    return f"enose/{unit}/{kind}"


def parse_topic(name: str) -> tuple[str, str]:
    _, unit, kind = name.split("/")
    try:
        return msgspec.convert(unit, Name), kind
    except msgspec.ValidationError:
        raise MessageError("a unit's name takes only letters, digits, - and _") from None


def encode(message: Struct) -> bytes:
    return msgspec.json.encode(message)


def decode(payload: bytes, kind: type[T]) -> T:
    _check_size(payload)
    try:
        return msgspec.json.decode(payload.decode(), type=kind)
    except msgspec.ValidationError as error:
        raise MessageError(_plainly(error)) from error
    except UnicodeError as error:
        raise MessageError("it is not UTF-8 text") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise MessageError("it is not JSON, or is cut short") from error


def split(
    id: str, sha256: str, packed: bytes, message_size: int, unit_id: str | None = None
) -> Iterator[bytes]:
    step = message_size - PART_OVERHEAD
    for start in range(0, len(packed), step):
        header = PartHeader(id=id, sha256=sha256, size=len(packed), start=start, unit_id=unit_id)
        yield encode(header) + b"\n" + packed[start : start + step]


def decode_part(unit: str, payload: bytes) -> tuple[Part, str | None]:
    """With the identity of its unit."""
    _check_size(payload)
    line, _, data = payload.partition(b"\n")
    header = decode(line, PartHeader)
    if not 0 < len(data) <= header.size - header.start:
        raise MessageError(f"{len(data)} bytes from {header.start} do not fit {header.size}")
    return Part(unit, header.id, header.sha256, header.size, header.start, data), header.unit_id


def schema() -> dict[str, Any]:
    """A JSON Schema with one definition for each kind of message."""
    references, definitions = msgspec.json.schema_components(KINDS.values())
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$defs": dict(zip(KINDS, references, strict=True)) | definitions,
    }


def _plainly(error: msgspec.ValidationError) -> str:
    complaint, _, place = str(error).replace("`", "").partition(" - at $")
    if missing := complaint.partition("missing required field ")[2]:
        return f"it has no {missing}"
    if place == ".version":
        return "it is in a version of the format that this release does not know"
    if "regex" in complaint:
        complaint = "it has characters that are not allowed there"
    what = f"its {place.lstrip('.')} is wrong" if place else "it is not such a message"
    return f"{what}: {complaint[0].lower()}{complaint[1:]}"


def _check_size(payload: bytes) -> None:
    if len(payload) > _MAX_INCOMING:
        raise MessageError(f"it has {len(payload)} bytes, over the limit of {_MAX_INCOMING}")
