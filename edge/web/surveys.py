"""A library's map and evaluation, computed in the background so that no page waits for them."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass
from itertools import islice
from typing import Any

from edge.config import Config
from edge.errors import EnoseError
from edge.files import charts
from edge.store import Store

_TRIALS = 400  # enough for ±3 points, and bounded for a large library


@dataclass(frozen=True)
class Survey:
    problem: str = ""
    map: charts.Chart | None = None
    summary: dict[str, Any] | None = None
    confusion: dict[str, dict[str, int]] | None = None


class Surveys:
    def __init__(self, store: Store, config: Config) -> None:
        self._store, self._config = store, config
        self._latest: dict[str | None, tuple[object, Future[Survey]]] = {}
        self._one_at_a_time = threading.Lock()

    def get(self, unit: str | None) -> Survey | None:
        """None while it is being computed."""
        stamp = self._store.library.stamp(unit)
        if not stamp[0]:
            return Survey("The library is empty.")
        known, future = self._latest.get(unit, (None, None))
        if future is None or (known != stamp and future.done()):
            known, future = self._latest[unit] = stamp, Future()
            threading.Thread(target=self._compute, args=(unit, future), daemon=True).start()
        return future.result() if known == stamp and future.done() else None

    def _compute(self, unit: str | None, future: Future[Survey]) -> None:
        try:
            with self._one_at_a_time:
                future.set_result(self._survey(unit))
        except (EnoseError, ValueError) as error:
            future.set_result(Survey(f"It cannot be evaluated: {error}"))
        except Exception as error:  # noqa: BLE001 - raised again in the request that reads it
            future.set_exception(error)

    def _survey(self, unit: str | None) -> Survey:
        from edge.analyst import Analyst  # a hub loads Numba only for this page
        from edge.conformal import studies

        method, samples = self._config.method, Analyst(self._store, self._config, unit).samples()
        trials = list(islice(studies.leave_one_out(samples.shuffled(), method), _TRIALS))
        return Survey(
            map=charts.scatter(studies.plane(samples), samples.labels),
            summary=studies.summarise(trials, method.significance),
            confusion=studies.confusion(trials),
        )
