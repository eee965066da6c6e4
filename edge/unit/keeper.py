"""Get each measurement onto the disk, and only then judge it. Nothing is ever given up."""

import logging
from collections.abc import Iterator

from msgspec.structs import replace

from edge.lab.lab import Lab
from edge.lab.recording import record
from edge.records import Result, Verdict
from edge.store.database import StoreError
from edge.store.running import Measurement
from edge.unit import disk

log = logging.getLogger(__name__)


class Keeper:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.waiting = lab.store.running.left_over()
        self.trouble = ""

    def save(self) -> Iterator[Result]:
        """What the disk refuses stays in `waiting`, for the next try."""
        while self.waiting:
            try:
                result = self._save(self.waiting[0])
            except StoreError as error:
                if disk.give_up_reserve(self._lab.home.path):
                    continue
                if not self.trouble:
                    log.error("a result waits to be stored: %s", error)
                self.trouble = f"a result waits to be stored: {error}"
                return
            self.trouble = ""
            del self.waiting[0]
            yield result

    def _save(self, measurement: Measurement) -> Result:
        lab, draft = self._lab, measurement.draft
        if stored := lab.store.records.get(draft.id):
            return stored
        lab.store.running.keep(measurement)
        try:
            with lab.judging:
                library = lab.catalogue().find(draft.library_of) or lab.library()
                result = record(lab.assessor(library), measurement)
        except StoreError:
            raise
        except Exception as error:
            log.exception("%s could not be judged", draft.id[:8])
            if measurement.finished:
                reason = f"it could not be judged ({error}): see `enose doctor`, then reclassify it"
                draft = replace(draft, verdict=Verdict.UNCLASSIFIED, reason=reason)
            (result,) = lab.store.records.add([(draft, measurement.packed)])
        lab.register.refresh()
        if result.taught and lab.store.libraries.unfit(result.library_of):
            with lab.judging:
                lab.assessor(lab.library(result.library_of)).review()
        return result
