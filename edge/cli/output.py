"""Printing for people, and for programs."""

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from edge.records import Result, RunDetails, Verdict

if TYPE_CHECKING:
    from edge.lab.actions import Receipt
    from edge.lab.lab import Lab

T = TypeVar("T")
json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")


def emit(item: Any) -> None:
    click.echo(msgspec.json.encode(item).decode())


def tell(message: str) -> None:
    """Remarks go to standard error, so that they never mix with results."""
    click.echo(message, err=True)


def result_line(result: Result) -> str:
    answer = f"{result.verdict}: {result.reason}"
    if result.verdict is Verdict.IDENTIFIED:
        trust = f"credibility {result.credibility:.0%}"
        if result.confidence is not None:
            trust = f"confidence {result.confidence:.0%}, {trust}"
        if result.untaught and not result.outcome:
            trust += f"; {result.untaught.rate:.0%} of untaught samples get a name too"
        answer = f"identified as {result.label} ({trust})"
    if result.amount_text:
        as_what = "" if result.verdict is Verdict.IDENTIFIED else f" as {result.label}"
        answer += f"; amount{as_what} {result.amount_text}"
    if result.setup and result.setup.stopped and result.answered_after_s:
        answer += f"; answered after {result.answered_after_s:.0f} s"
    if result.voided:
        answer = f"VOID; it was {answer}"
    if result.outcome:
        finding = f"{result.outcome.upper()}: {result.outcome_reason}"
        answer = finding if result.responses else f"{finding}; {answer}"
    name = " ".join(filter(None, [result.source or result.id[:8], run_name(result.ticket)]))
    taught = [f"taught as {result.taught}"] if result.taught else []
    if taught and result.known_amount_text:
        taught[0] += f" at {result.known_amount_text}"
    if result.source and result.specimen:
        taught.append(f"specimen {result.specimen}")
    notes = () if result.responses else result.notes
    return "; ".join(
        [f"{name}  {answer}", *taught, *notes, *(f"in doubt: {f}" for f in result.flags)]
    )


def run_name(ticket: RunDetails) -> str:
    control = ticket.kind if ticket.kind in ("blank", "standard") else None
    return " ".join(filter(None, [control, ticket.sample, ticket.lot and f"(lot {ticket.lot})"]))


def show(result: Result, as_json: bool) -> None:
    emit(result) if as_json else click.echo(result_line(result))


def report(lab: "Lab", receipt: "Receipt", as_json: bool | None = None) -> None:
    """What an action did. Given `as_json`, the results that it changed are shown too."""
    for result in receipt.results if as_json is not None else ():
        show(result, bool(as_json))
    tell(receipt.message)
    for warning in lab.warnings():
        tell(f"warning: {warning}")


def table(header: Sequence[Any], rows: Iterable[Sequence[Any]]) -> None:
    cells = [[str(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    click.echo()


def progress(items: Iterable[T], total: int, what: str) -> Iterable[T]:
    """A bar on standard error, once the work has lasted a second."""
    if total < 2:
        return items
    from tqdm import tqdm

    every_s = 0.2 if sys.stderr.isatty() else 5
    return tqdm(items, desc=what, total=total, delay=1, mininterval=every_s, leave=False)


def show_transfer(found: dict[str, Any]) -> None:
    shares = "identified_rightly", "identified_wrongly", "untaught"
    named = found["by_unit"] | {"all of those": found["across"], "(taught on it)": found["within"]}
    rows = [(name, row["n"], *(f"{row[key]:.0%}" for key in shares)) for name, row in named.items()]
    table(["unit left out", "samples", "named rightly", "named wrongly", "untaught named"], rows)
    if found["passed"]:
        click.echo("this library works on a new unit as it is")
    else:
        click.echo(f"a new unit must run `enose recalibrate`: {'; '.join(found['reasons'])}")
