"""Room for the next measurement."""

import shutil
from pathlib import Path

from sqlalchemy import text

from edge.errors import EnoseError
from edge.store import Store


def free_mb(store: Store) -> int:
    """Free space, counting the pages that SQLite will use again."""
    spare = "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size"
    free = shutil.disk_usage(Path(store.db.name).parent).free + store.db.value(text(spare))
    return int(free // 10**6)


def make_room(store: Store, needed_mb: int) -> None:
    """Prune only what a hub holds, and refuse if that is not enough."""
    while (free := free_mb(store)) < needed_mb:
        if not store.outbox.prune(50):
            raise EnoseError(
                f"the disk has {free} MB free, under storage.min_free_mb = {needed_mb}, and "
                f"nothing more can be pruned: {len(store.outbox)} records are not yet at a hub"
            )
