"""Rows from the pages of a SQLite file whose tree no longer leads to them.

The format is at https://www.sqlite.org/fileformat2.html. Python's sqlite3 has no `.recover`.
"""

import mmap
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

_PAGE = 4096  # SQLite's default, which the store never changes
_TABLE_LEAF = 0x0D
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8}
_CONSTANTS = {0: None, 8: 0, 9: 1}


def loose_rows(path: Path) -> Iterator[list[Any]]:
    """Of every table, and some that were deleted. So the caller must check each one."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        for start in range(_PAGE, len(data) - _PAGE + 1, _PAGE):
            page = data[start : start + _PAGE]
            cells = int.from_bytes(page[3:5]) if page[0] == _TABLE_LEAF else 0
            for at in range(8, min(8 + 2 * cells, _PAGE), 2):
                with suppress(IndexError, ValueError, struct.error):
                    yield _record(_payload(data, page, int.from_bytes(page[at : at + 2])))


def _payload(data: mmap.mmap, page: bytes, at: int) -> bytes:
    size, at = _varint(page, at)
    _, at = _varint(page, at)
    most, least = _PAGE - 35, (_PAGE - 12) * 32 // 255 - 23
    if size <= most:
        return page[at : at + size]
    here = least + (size - least) % (_PAGE - 4)
    if here > most:
        here = least
    payload, following = bytearray(page[at : at + here]), page[at + here : at + here + 4]
    while len(payload) < min(size, len(data)):
        start = (int.from_bytes(following) - 1) * _PAGE
        if not 0 < start < len(data):
            raise ValueError("the chain of overflow pages is broken")
        following = data[start : start + 4]
        payload += data[start + 4 : start + _PAGE]
    return bytes(payload[:size])


def _record(payload: bytes) -> list[Any]:
    header_end, at = _varint(payload, 0)
    values: list[Any] = []
    body = header_end
    while at < header_end:
        kind, at = _varint(payload, at)
        if kind in _CONSTANTS:
            values.append(_CONSTANTS[kind])
            continue
        size = (kind - 12) // 2 if kind >= 12 else _INTEGER_BYTES.get(kind, 8)
        raw, body = payload[body : body + size], body + size
        if kind in _INTEGER_BYTES:
            values.append(int.from_bytes(raw, signed=True))
        elif kind < 12:
            values.append(struct.unpack(">d", raw)[0])
        else:
            values.append(raw.decode() if kind % 2 else raw)
    return values


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = 0
    for n in range(at, at + 8):
        value = value << 7 | data[n] & 0x7F
        if data[n] < 0x80:
            return value, n + 1
    return value << 8 | data[at + 8], at + 9
