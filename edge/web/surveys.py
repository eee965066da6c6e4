"""A library's validation, computed in the background so that no page waits for it."""

import threading
from concurrent.futures import Future
from typing import Any

from edge.errors import EnoseError
from edge.lab.lab import Lab
from edge.library import Library
from edge.library.progress import case_against

Survey = dict[str, Any]
_MOST_SAMPLES = 1500  # more would crowd a unit's memory
_CASES = 10  # each takes a fit of its own


class Surveys:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self._latest: dict[object, tuple[object, Future[Survey | str]]] = {}
        self._one_at_a_time = threading.Lock()

    def get(self, library: Library) -> Survey | str | None:
        """The survey, or why there is none, or None while it is being computed."""
        key, stamp = (library.unit, library.name), (library.members.stamp(), library.settings)
        if not len(library.members):
            return "the library is empty"
        known, future = self._latest.get(key, (None, None))
        if future is None or (known != stamp and future.done()):
            known, future = self._latest[key] = stamp, Future()
            threading.Thread(target=self._compute, args=(library, future), daemon=True).start()
        return future.result() if known == stamp and future.done() else None

    def _compute(self, library: Library, future: Future[Survey | str]) -> None:
        try:
            from edge.library.validation import Study  # slow to import

            with self._one_at_a_time:
                validation = self._lab.validate(library, study=Study(threads=1, most=_MOST_SAMPLES))
                survey = validation.survey()
                survey["cases"] = {
                    suspect.id: case_against(validation.samples, suspect.id, library.method)
                    for suspect in survey["advice"].suspects[:_CASES]
                }
                future.set_result(survey)
        except (EnoseError, ValueError) as error:
            future.set_result(str(error))
        except Exception as error:  # noqa: BLE001 - raised again in the request that reads it
            future.set_exception(error)
