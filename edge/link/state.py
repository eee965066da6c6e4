"""What a unit has learned of its hub and broker. It is stored, so that every face can warn."""

import msgspec
from msgspec import Struct

from edge.store import Store

_KEY = "link"


class LinkState(Struct, frozen=True):
    hub_format: int = 0  # none has spoken yet
    denied: frozenset[str] = frozenset()  # kinds of topic
    name_is_shared: bool = False


def load(store: Store) -> LinkState:
    return msgspec.json.decode(store.db.get(_KEY) or "{}", type=LinkState)


def save(store: Store, state: LinkState) -> None:
    store.db.put(_KEY, msgspec.json.encode(state, order="sorted").decode())


def warnings(store: Store) -> list[str]:
    state, found = load(store), []
    if 0 < state.hub_format < store.db.format:
        found.append(
            "the hub is too old to know of voids, amendments, named libraries or lot sizes, so its "
            "screens and certificates may be wrong: upgrade the hub"
        )
    if state.denied:
        found.append(
            f"the broker denies this unit's {' and '.join(sorted(state.denied))} topic: copy "
            "deploy/mosquitto/acl to the broker again, and restart it"
        )
    if state.name_is_shared:
        found.append("another unit has this one's name: set `unit` in enose.toml to a new one")
    return found
