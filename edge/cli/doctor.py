"""`enose doctor`: check everything, and say what to fix."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from edge.cli.hosting import Hardware, on_termination
from edge.cli.operate import hardware_options
from edge.cli.output import emit, json_option
from edge.cli.wiring import wiring_checks
from edge.errors import EnoseError
from edge.lab.home import Home
from edge.records import Phase, new_id

if TYPE_CHECKING:
    from edge.unit.diagnosis import Check


@click.command()
@hardware_options
@json_option
def doctor(home: Home, hardware: Hardware, as_json: bool) -> None:
    """Check the wiring, the store and the library, and say what to fix."""
    on_termination(lambda: sys.exit(130))
    findings = [*_hardware(home, hardware), *_storage(home, hardware), *_broker(home)]
    for finding in findings:
        if as_json:
            emit(finding._asdict())
        else:
            click.echo(f"{'ok ' if finding.ok else 'FIX'}  {finding.check}: {finding.detail}")
    if failed := [finding.check for finding in findings if not finding.ok]:
        raise EnoseError(f"to fix: {', '.join(failed)}")


def _hardware(home: Home, hardware: Hardware) -> Iterator["Check"]:
    from edge.unit.diagnosis import Check

    if not (lock := home.claim_hardware()):
        status = home.store.fleet.statuses().get(home.unit)
        if status and status.state is Phase.FAULT:
            yield Check("service", False, status.detail)
        else:
            state = status.state if status else "starting"
            yield Check(
                "service", True, f"{state}; stop it to have each sensor and the pumps tested"
            )
        return
    with lock:
        yield from wiring_checks(home, hardware, _without(home))


def _without(home: Home) -> tuple[int, ...]:
    try:
        return home.store.library.without()
    except EnoseError:  # it is reported with the store
        return ()


def _storage(home: Home, hardware: Hardware) -> Iterator["Check"]:
    from sqlalchemy import text

    from edge.traces.compatibility import mismatch
    from edge.unit.diagnosis import Check
    from edge.unit.disk import free_mb

    try:
        verdict = home.store.db.value(text("PRAGMA quick_check"))
    except EnoseError as error:
        verdict = str(error)
    if verdict != "ok":
        yield Check("store", False, f"{verdict}: restore a backup, or move the file away")
        return
    free, needed = free_mb(home.store), home.config.storage.min_free_mb
    yield Check("store", free >= needed, f"intact, {free} MB free of the {needed} needed")
    setups = home.store.library.setups()
    simulated = hardware.sim or (
        home.service_is_running() and any(s.origin == "simulated" for s in setups)
    )
    refusal = mismatch(setups, home.config.setup(simulated=simulated), home.config.method)
    yield Check("library", not refusal, refusal or f"{home.store.library.stamp()[0]} samples")


def _broker(home: Home) -> Iterator["Check"]:
    from edge.link.session import Broker, LinkError
    from edge.unit.diagnosis import Check

    if home.config.mqtt.broker:
        broker = Broker(home.mqtt)
        try:
            broker.connect(f"enose-doctor-{new_id()}", {}).close()
            yield Check("broker", True, f"{broker} answers; {len(home.store.outbox)} records wait")
        except LinkError as error:
            yield Check("broker", False, f"{broker}: {error}")


COMMANDS = (doctor,)
