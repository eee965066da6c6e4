"""`enose evaluate`: the paper's studies on the user's data."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace as replace_fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from msgspec.structs import replace

from edge.cli.home import Home
from edge.cli.options import FILE, method_options, with_home
from edge.cli.output import emit, json_option, progress, table, tell
from edge.errors import EnoseError

if TYPE_CHECKING:
    from edge.conformal.model import Samples
    from edge.conformal.studies import Trial

_LEVELS = (0.2, 0.15, 0.1)


@click.command()
@click.argument("source", metavar="[TABLE]", required=False, type=FILE)
@with_home
@method_options
@click.option("--online", is_flag=True, help="The online protocol, in place of leave-one-out.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Seed the online order.")
@click.option("--initial", type=click.IntRange(1), metavar="N", help="Start from the first N rows.")
@click.option("--label-every", type=click.IntRange(1), default=1, metavar="M",
              help="Learn only every Mth label.")  # fmt: skip
@click.option("--ignore-specimens", is_flag=True, help="Treat each sample as its own specimen.")
@click.option("--samples", "each", is_flag=True, help="List every prediction (Table 3).")
@click.option("--compare", is_flag=True, help="Run k = 1 and k = 3 (Tables 4 and 5).")
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), metavar="FOLDER",
              help="Draw Figures 3 to 6 and the confusion matrix.")  # fmt: skip
@click.option("--trace", type=FILE, help="The recording for Figure 3, if not the library's first.")
@json_option
def evaluate(
    home: Home,
    source: Path | None,
    online: bool,
    seed: int,
    initial: int | None,
    label_every: int,
    ignore_specimens: bool,
    each: bool,
    compare: bool,
    plots: Path | None,
    trace: Path | None,
    as_json: bool,
) -> None:
    """Measure how well a table, or the stored library, tells its classes apart."""
    if not online and (initial or label_every > 1):
        raise click.UsageError("--initial and --label-every go with --online")

    from edge.conformal import studies

    method, samples = home.config.method, _samples(home, source)
    if ignore_specimens:
        samples = replace_fields(samples, specimens=[str(row) for row in range(len(samples))])

    def study(k: int, online: bool) -> list["Trial"]:
        if not online:
            trials = studies.leave_one_out(samples, replace(method, k=k))
            return list(progress(trials, len(samples), f"k = {k}"))
        first, stream = studies.online_order(samples, seed, initial)
        trials = studies.online(first, stream, replace(method, k=k), label_every)
        return list(progress(trials, len(stream), f"online, k = {k}"))

    trials = study(method.k, online)
    grouped = len(set(samples.specimens)) < len(samples)
    report: dict[str, Any] = {
        "study": "online" if online else f"leave-one-{'specimen-' * grouped}out",
        "method": method.name,
        "k": method.k,
        **studies.summarise(trials, method.significance),
        "verdicts": Counter(trial.verdict for trial in trials),
        "confusion": studies.confusion(trials),
    }
    # The published method is reported as it was published: for both values of k.
    ks = {method.k, 1, 3} if compare or method.name == "paper" else {method.k}
    by_k = {k: trials if k == method.k else study(k, online) for k in sorted(ks)}
    report["by_k"] = [
        {"k": k, **studies.summarise(of_k, level)} for k, of_k in by_k.items() for level in _LEVELS
    ]
    if each:
        report["samples"] = trials
    emit(report) if as_json else _print(report)
    if plots:
        stream: Callable[[], list[Trial]] = lambda: trials if online else study(method.k, True)  # noqa: E731
        _plot(home, plots, report, stream, trace, None if source else samples.ids[0])


def _samples(home: Home, source: Path | None) -> "Samples":
    if source:
        from edge.files.tables import read_table

        return read_table(source)

    from edge.analyst import Analyst

    if not len(samples := Analyst(home.store, home.config).samples()):
        raise EnoseError(
            "the library is empty: give a table, or first `enose teach` or `enose import`"
        )
    return samples


def _print(report: dict[str, Any]) -> None:
    if "samples" in report:
        table(
            ["sample", "true label", "forced", "confidence", "credibility", "simple"],
            [
                (t.id, t.truth, t.label, f"{t.confidence:.4f}", f"{t.credibility:.4f}", t.simple)
                for t in report["samples"]
            ],
        )
    click.echo(
        "{study}, method {method}, k = {k}: {correct} of {n} correct ({accuracy:.2%})\n"
        "at significance {significance:g}: error {error_rate:.1%}, multiple {multiple_rate:.1%}, "
        "empty {empty_rate:.1%}, mean set size {mean_set_size:.2f}".format(**report)
    )
    click.echo(
        ", ".join(f"{n} {verdict}" for verdict, n in report["verdicts"].most_common()) + "\n"
    )
    table(
        ["k", "forced conformal", "simple k-NN"],
        [
            (r["k"], f"{r['accuracy']:.2%}", f"{r['simple_accuracy']:.2%}")
            for r in report["by_k"][::3]
        ],
    )
    row = (
        "{k} {level:.0%} {error_rate:.2%} {multiple_rate:.2%} {mean_set_size:.2f} {empty_rate:.2%}"
    )
    table(
        ["k", "confidence", "error", "multiple (M)", "set size (E)", "empty"],
        [row.format(level=1 - r["significance"], **r).split() for r in report["by_k"]],
    )
    counts = report["confusion"]
    table(
        ["true \\ forced", *range(1, len(counts) + 1)],
        [
            (f"{n} {label}", *(c or "." for c in counts[label].values()))
            for n, label in enumerate(counts, 1)
        ],
    )


def _plot(
    home: Home,
    folder: Path,
    report: dict[str, Any],
    stream: Callable[[], list["Trial"]],
    file: Path | None,
    first_id: str | None,
) -> None:
    from edge.files import plots
    from edge.files.recordings import Reading, read_recording
    from edge.trace import Trace

    folder.mkdir(parents=True, exist_ok=True)
    figure3 = folder / "figure3-response.png"
    if file:
        plots.response(figure3, *read_recording(file, Reading(home.config.setup()))[:2])
    elif first_id and (result := home.store.records.find(first_id)).setup:
        packed = home.store.records.trace(result.id, result.unit) or b""
        plots.response(figure3, Trace.unpack(packed), result.setup)
    else:
        tell("a table holds no trace: for Figure 3, add --trace")
    plots.confusion(folder / "confusion.png", report["confusion"])
    plots.online(folder, stream())
    tell(f"the plots are in {folder}")


COMMANDS = (evaluate,)
