"""`enose evaluate`: the paper's studies, and more, on the user's data."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from edge.lab.lab import Lab

from edge.cli.options import FILE, library_option, method_options, unit_option, with_lab
from edge.cli.output import emit, json_option, progress, show_transfer, table, tell

_MOST_IN_A_MATRIX = 30  # classes


@click.command()
@click.argument("source", metavar="[TABLE]", required=False, type=FILE)
@with_lab
@library_option
@unit_option
@method_options
@click.option("--online", is_flag=True, help="The online protocol, in place of leave-one-out.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Seed the online order.")
@click.option("--initial", type=click.IntRange(1), metavar="N", help="Start from the first N rows.")
@click.option("--label-every", type=click.IntRange(1), default=1, metavar="M",
              help="Learn only every Mth label.")  # fmt: skip
@click.option("--ignore-specimens", is_flag=True, help="Treat each sample as its own specimen.")
@click.option("--samples", "each", is_flag=True, help="List every prediction (Table 3).")
@click.option("--compare", is_flag=True, help="Also k = 1 and 3, as --method paper always does.")
@click.option("--sensors", is_flag=True, help="Also find the smallest array that does as well.")
@click.option("--plots", type=click.Path(file_okay=False, path_type=Path), metavar="FOLDER",
              help="Draw curves, radar, PCA, LDA, confusion and Figures 3 to 6.")  # fmt: skip
@click.option("--trace", type=FILE, help="The recording for Figure 3, if not the library's first.")
@json_option
def evaluate(
    lab: "Lab",
    library: str | None,
    unit: str | None,
    method: dict[str, Any],
    source: Path | None,
    each: bool,
    plots: Path | None,
    trace: Path | None,
    as_json: bool,
    **study: Any,
) -> None:
    """Measure how well a table, or the stored library, tells its classes apart."""
    if not study["online"] and (study["initial"] or study["label_every"] > 1):
        raise click.UsageError("--initial and --label-every go with --online")

    from edge.lab.lab import Lab
    from edge.library.validation import Study

    if source and lab.is_hub and not unit:  # a table is no unit's
        lab = Lab(lab.home, hub=False)
    chosen = lab.library(library, unit).using(**method)
    evaluation = lab.validate(chosen, source, Study(**study), progress=progress)
    report = evaluation.report()
    if each:
        report["samples"] = evaluation.trials
    emit(report) if as_json else _print(report)
    if plots:
        from edge.files.recordings import read_recording
        from edge.reports import plots as draw

        plots.mkdir(parents=True, exist_ok=True)
        figure3 = plots / "figure3-response.png"
        if trace:
            draw.response(figure3, *read_recording(trace, lab.import_options(None))[:2])
        elif not source and (first := lab.result(evaluation.samples.ids[0], chosen.unit)).setup:
            draw.response(figure3, lab.trace(first), first.setup)
        else:
            tell("a table holds no trace: for Figure 3, add --trace")
        if len(report["confusion"]) <= _MOST_IN_A_MATRIX:
            draw.confusion(plots / "confusion.png", report["confusion"])
        draw.online(
            plots, evaluation.trials if study["online"] else evaluation.online(chosen.method)
        )
        for name, figure in evaluation.figures().items():
            figure.save(plots / f"{name}.png")
        tell(f"the plots are in {plots}")


def _print(report: dict[str, Any]) -> None:
    if "samples" in report:
        rows = [
            (t.id, t.truth, t.label, _digits(t.confidence), _digits(t.credibility), t.simple)
            for t in report["samples"]
        ]
        table(["sample", "true label", "forced", "confidence", "credibility", "simple"], rows)
    headline = "{correct} of {n} correct ({accuracy:.2%})"
    if report["accuracy"] is None:
        headline = "{identified_rightly:.1%} of {n} samples of the one class accepted"
    click.echo(("{study}, method {method}, k = {k}: " + headline).format(**report))
    verdicts = ", ".join(f"{n} {verdict}" for verdict, n in report["verdicts"].most_common())
    click.echo("\n".join([verdicts, *report["notes"]]))
    if report["accuracy"] is not None:
        _print_tables(report)
    if report.get("amounts"):
        from edge.reports.study_figures import amount_table

        header, *rows_of_amounts = amount_table(report)
        click.echo()
        table(header, rows_of_amounts)
    if "sensors" in report:
        _print_sensors(report["sensors"])


def _digits(value: float | None) -> str:
    return "" if value is None else f"{value:.4f}"


def _print_tables(report: dict[str, Any]) -> None:
    click.echo(
        "at significance {significance:g}: error {error_rate:.1%}, multiple {multiple_rate:.1%}, "
        "empty {empty_rate:.1%}, mean set size {mean_set_size:.2f}\n".format(**report)
    )

    accuracies = {
        "k": "{k}",
        "forced conformal": "{accuracy:.2%}",
        "simple k-NN": "{simple_accuracy:.2%}",
    }
    sets = {"error": "{error_rate:.2%}", "multiple (M)": "{multiple_rate:.2%}"}
    sets |= {"set size (E)": "{mean_set_size:.2f}", "empty": "{empty_rate:.2%}"}
    _columns(accuracies, report["by_k"][::3])
    levels = [row | {"level": 1 - row["significance"]} for row in report["by_k"]]
    _columns({"k": "{k}", "confidence": "{level:.0%}", **sets}, levels)
    classes = [row | {"label": label} for label, row in report["by_class"].items()]
    _columns(
        {"class": "{label}", "n": "{n}", "correct": "{accuracy:.1%}", "error": "{error_rate:.1%}"},
        classes,
    )
    _print_confusion(report["confusion"])
    if left_out := report.get("untaught"):
        rows = [
            (label, f"{row['identified']:.0%}", next(iter(row["as"]), ""))
            for label, row in left_out.items()
        ]
        table(["if this class were untaught", "identified", "mostly as"], rows)
    if "transfer" in report:
        show_transfer(report["transfer"])
    if "by_time" in report:
        _columns(
            {"seconds after onset": "{seconds:g}", "correct": "{accuracy:.1%}", **sets},
            report["by_time"],
        )
        if (enough := report["shortest_s"]) < report["by_time"][-1]["seconds"]:
            settings = f"protocol.reaction_s = {enough:g} and purge_s = {min(20, enough / 2):g}"
            click.echo(f"{enough:g} s is enough: set {settings}, which leaves room for a late hand")
        else:
            click.echo("a shorter recording would give worse answers")
    if "early" in report:
        click.echo(
            "stopping early: {accuracy:.1%} correct after a mean of {mean_s:.0f} s, in place of "
            "{full_s:.0f} s; error {error_rate:.1%}\nuntaught classes are then identified in "
            "{untaught:.0%} of runs, against {untaught_in_full:.0%} of full ones".format_map(
                report["early"]
            )
        )


def _print_confusion(counts: dict[str, dict[str, int]]) -> None:
    if len(counts) <= _MOST_IN_A_MATRIX:
        rows = enumerate(counts.items(), 1)
        cells = [(f"{n} {label}", *(x or "." for x in row.values())) for n, (label, row) in rows]
        table(["true \\ forced", *range(1, len(counts) + 1)], cells)
        return
    mistakes = Counter(
        {(a, b): n for a, row in counts.items() for b, n in row.items() if n and a != b}
    )
    commonest = [(*pair, n) for pair, n in mistakes.most_common(_MOST_IN_A_MATRIX)]
    table(["commonest mistakes: true", "forced", "samples"], commonest)


def _print_sensors(study: dict[str, Any]) -> None:
    rows, smallest = study["by_count"][::-1], study["smallest"]
    dropped = [
        row | {"dropped": " ".join(s for s in larger["sensors"] if s not in row["sensors"])}
        for larger, row in zip([rows[0], *rows], rows, strict=False)
    ]
    click.echo(f"\nsensors dropped in turn, on {study['n']} samples in {study['folds']} folds")
    formats = {"sensors": "{count}", "correct": "{accuracy:.1%}"}
    _columns(formats | {"set size (E)": "{mean_set_size:.2f}", "dropped": "{dropped}"}, dropped)
    if smallest["sensors"] == rows[0]["sensors"]:
        click.echo("no smaller array does as well")
        return
    counts = sorted(smallest["count_by_fold"])
    click.echo(
        f"the smallest array that seems to do as well: {' '.join(smallest['sensors'])}\n"
        f"chosen in that way without the samples that tested it, an array had {counts[0]} to "
        f"{counts[-1]} sensors and got {smallest['accuracy']:.1%} correct, against "
        f"{rows[0]['accuracy']:.1%} with all"
    )
    if not smallest["as_good"]:
        click.echo("so a smaller array costs something: keep a few more, or teach more specimens")


def _columns(formats: dict[str, str], rows: list[dict[str, Any]]) -> None:
    table(list(formats), [[cell.format(**row) for cell in formats.values()] for row in rows])


COMMANDS = (evaluate,)
