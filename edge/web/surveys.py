"""A library's map and evaluation, computed in the background so that no page waits for them."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from edge.config import Config
from edge.errors import EnoseError
from edge.files import charts
from edge.store import Store

_FOLDS = 10


@dataclass(frozen=True)
class Survey:
    problem: str = ""
    map: charts.Chart | None = None
    summary: dict[str, Any] | None = None
    confusion: dict[str, dict[str, int]] | None = None
    advice: Any = None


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
        from edge.analyst.shelf import Shelf  # a hub loads Numba only for this page
        from edge.conformal import studies
        from edge.conformal.care import advise
        from edge.conformal.learned import LearnedModel

        method = self._config.method
        shelf = Shelf(self._store, method, unit)
        (samples,) = shelf.samples([shelf.window()])
        if len(samples) < 2:
            return Survey("It needs more samples to be evaluated.")
        trials = list(studies.leave_one_out(samples, method, studies.folds(samples, _FOLDS)))
        model = LearnedModel(samples, method.neighbours)
        return Survey(
            map=charts.scatter(model.plane(), samples.labels),
            summary=studies.summarise(trials, method.significance),
            confusion=studies.confusion(trials),
            advice=advise(samples, model),
        )
