"""`enose doctor`: check everything, and say what to fix."""

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click
from msgspec import DecodeError

from edge.cli.operate import hardware_options
from edge.cli.output import emit, json_option
from edge.cli.serving import on_termination
from edge.cli.wiring import wiring_checks
from edge.errors import EnoseError
from edge.hosting import Hardware
from edge.lab.home import Home
from edge.records import Phase, new_id

if TYPE_CHECKING:
    from edge.unit.diagnosis import Check


@click.command()
@hardware_options
@click.option("--guided", is_flag=True, help="Also test the rig with a whiff of alcohol.")
@click.option("--repair", is_flag=True, help="Salvage a damaged store, and keep the old file.")
@json_option
def doctor(home: Home, hardware: Hardware, guided: bool, repair: bool, as_json: bool) -> None:
    """Check the wiring, the store and the library, and say what to fix."""
    on_termination(lambda: sys.exit(130))
    storage = list(_storage(home, hardware, repair))
    findings = [*_hardware(home, hardware, guided), *storage, *_broker(home)]
    for finding in findings:
        if as_json:
            emit(finding._asdict())
        else:
            click.echo(f"{'ok ' if finding.ok else 'FIX'}  {finding.check}: {finding.detail}")
    if failed := [finding.check for finding in findings if not finding.ok]:
        raise EnoseError(f"to fix: {', '.join(failed)}")


def _hardware(home: Home, hardware: Hardware, guided: bool) -> Iterator["Check"]:
    from edge.unit.diagnosis import Check

    if not (lock := home.claim_hardware()):
        if guided:
            raise EnoseError("a guided test needs the rig to itself: stop the service")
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
        yield from wiring_checks(home, hardware, _without(home), guided)


def _without(home: Home) -> tuple[int, ...]:
    from edge.lab.lab import Lab

    try:
        return Lab(home, hub=False).library().without
    except (EnoseError, DecodeError):  # it is reported with the store
        return ()


def _storage(home: Home, hardware: Hardware, repair: bool) -> Iterator["Check"]:
    from edge.lab.lab import Lab
    from edge.store.wreck import examine
    from edge.unit.diagnosis import Check
    from edge.unit.disk import free_mb

    for name in ("enose.db", "hub.db"):
        if repair:
            home.mend(name)
        if (home.path / name).exists() and (damage := examine(home.path / name)):
            yield Check("store", False, f"{name}: {damage}: run `enose doctor --repair`")
            return
    free, needed = free_mb(home.store), home.config.storage.min_free_mb
    yield Check(
        "store",
        free >= needed,
        f"intact, {free} MB free of the {needed} needed",
    )
    lab = Lab(home, hub=False)
    status = home.store.fleet.statuses().get(home.unit)
    simulated = hardware.sim or bool(home.service_is_running() and status and status.simulated)
    for library in lab.catalogue().all():
        refusal = library.refusal(library.config.setup(simulated=simulated))
        in_use = library.info().current
        yield Check(
            "library",
            not (refusal and in_use),
            f"{library.name}: {refusal or f'{len(library.members)} samples'}",
        )
    for path in sorted(home.path.glob("corrupt-*/report.txt")):
        yield Check("store", True, path.read_text(encoding="utf-8").strip())
    for warning in lab.warnings():
        yield Check("hub", False, warning)


def _backlog(home: Home) -> int | str:
    try:
        return len(home.store.outbox)
    except EnoseError:  # it is reported with the store
        return "some"


def _broker(home: Home) -> Iterator["Check"]:
    from edge.link.session import Broker, LinkError
    from edge.unit.diagnosis import Check

    if home.config.mqtt.broker:
        broker, waiting = Broker(home.mqtt), _backlog(home)
        try:
            broker.connect(f"enose-doctor-{new_id()}", {}).close()
            yield Check("broker", True, f"{broker} answers; {waiting} records wait")
        except LinkError as error:
            yield Check("broker", False, f"{broker}: {error}")


COMMANDS = (doctor,)
