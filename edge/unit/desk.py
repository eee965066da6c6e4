"""The commands that start no pump."""

from edge.config import Config
from edge.errors import EnoseError
from edge.library import Analyst
from edge.library.corrections import Curator
from edge.records import Command, Result, RunDetails
from edge.store import Store
from edge.unit import supervisor


def attend_to(order: Command, store: Store, config: Config, analyst: Analyst) -> Result | None:
    """Returns the result that it changed, if any."""
    curator = Curator(store, config, analyst, order.who or "unnamed", order.why or "")
    match order:
        case Command(action="label", result=str(id), label=str(label)):
            return curator.label(store.records.find(id), label, order.specimen)
        case Command(action="queue", ticket=RunDetails() as ticket):
            store.worklist.extend([ticket])
        case Command(action="sensors"):
            curator.go_without(order.without)
        case Command(action="update"):
            supervisor.request_update(store)
        case _:
            needs = "a ticket" if order.action == "queue" else "a result and a label"
            raise EnoseError(f"a {order.action} command needs {needs}")
    return None
