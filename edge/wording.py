"""A verdict in plain words, the same on the command line and the page."""

from edge.records import Assessment, Verdict


def headline(result: Assessment) -> str:
    if result.verdict is Verdict.IDENTIFIED:
        trust = (
            f"confidence {result.confidence or 0:.0%}, credibility {result.credibility or 0:.0%}"
        )
        return f"identified as {result.label} ({trust})"
    return f"{result.verdict}: {result.reason}"
