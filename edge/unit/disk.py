"""Room for the next measurement."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from sqlalchemy import text

from edge.errors import EnoseError
from edge.store import Store

_RESERVE, _RESERVE_BYTES = "reserve", 4_000_000


def free_mb(store: Store) -> int:
    """Free space, counting the pages that SQLite will use again."""
    spare = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    free = shutil.disk_usage(Path(store.db.name).parent).free + store.db.value(text(spare))
    return int(free // 10**6)


def make_room(store: Store, needed_mb: int) -> None:
    """Prune only what a hub holds, and refuse if that is not enough."""
    while (free := free_mb(store)) < needed_mb:
        undoable = [
            id for s in store.libraries.all() for id in store.libraries.forgotten(s.name).results
        ]
        if not store.outbox.prune(50, keep=undoable):
            raise EnoseError(
                f"the disk has {free} MB free, under storage.min_free_mb = {needed_mb}, and "
                f"nothing more can be pruned: {len(store.outbox)} records are not yet at a hub"
            )


def hold_reserve(home: Path) -> None:
    """Room for one result, should something else fill the disk during a measurement."""
    path = home / _RESERVE
    if not path.exists() or path.stat().st_size < _RESERVE_BYTES:
        with suppress(OSError):
            path.write_bytes(os.urandom(_RESERVE_BYTES))  # zeros might be compressed away


def give_up_reserve(home: Path) -> bool:
    try:
        (home / _RESERVE).unlink()
    except OSError:
        return False
    return True
