"""A library's validation, computed in the background so that no page waits for it."""

import threading
from concurrent.futures import Future

from edge.errors import EnoseError
from edge.records import Method
from edge.reports import Survey
from edge.store import Store

_FOLDS = 10


class Surveys:
    def __init__(self, store: Store, method: Method) -> None:
        self._store, self._method = store, method
        self._latest: dict[str | None, tuple[object, Future[Survey | str]]] = {}
        self._one_at_a_time = threading.Lock()

    def get(self, unit: str | None) -> Survey | str | None:
        """The survey, or why there is none, or None while it is being computed."""
        if not (stamp := (*self._store.library.stamp(unit), self._store.library.without()))[0]:
            return "the library is empty"
        known, future = self._latest.get(unit, (None, None))
        if future is None or (known != stamp and future.done()):
            known, future = self._latest[unit] = stamp, Future()
            threading.Thread(target=self._compute, args=(unit, future), daemon=True).start()
        return future.result() if known == stamp and future.done() else None

    def _compute(self, unit: str | None, future: Future[Survey | str]) -> None:
        try:
            from edge.library.survey import survey  # a hub loads Numba only for this page

            with self._one_at_a_time:
                future.set_result(survey(self._store, self._method, unit, _FOLDS))
        except (EnoseError, ValueError) as error:
            future.set_result(str(error))
        except Exception as error:  # noqa: BLE001 - raised again in the request that reads it
            future.set_exception(error)
