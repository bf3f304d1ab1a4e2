"""The report, for a terminal."""

from __future__ import annotations

from percept.cli.output import counted, say, say_table
from percept.common.units import format_size
from replay.retention.plot import change, measures
from replay.retention.results import ArmResults, RetentionReport, RetentionVerdict, Traps

_BAR = 20


def tell(report: RetentionReport) -> None:
    say(f"Verdict: {report.verdict} ({report.reason})")
    if report.simulated:
        say(f"Simulated ({report.simulated}): this tests the instrument, and shows nothing about real sites.")
    elif report.verdict is RetentionVerdict.KEPT:
        say("`percept doctor` now recommends the surprise policy.")
    if window := report.window:
        say(
            f"\nTrained from {window.since[:10]} on {counted(window.trained, 'episode')}; scored from "
            f"{window.scored_since[:10]} up to {window.until[:10]}; "
            f"slid {counted(window.weeks_slid, 'week')}."
        )
        say(
            f"{window.scored:,} scored, {window.recalled_later:,} recalled later, and "
            f"{window.unrecallable:,} that could not be recalled. Cap: {format_size(report.cap)}."
        )
        say(f"Labels: {report.labels_sha256}\n")
        say_table(
            ("GUARD", "RESULT", "DETAIL"),
            ((each.guard, "ok" if each.passed else "FAILED", each.detail) for each in report.guards),
        )
    if report.results and report.traps:
        _tell_results(report.results)
        _tell_traps(report.traps)
        say(f"Search and surprise share an encoder: {'YES' if report.shared_encoder else 'no'}")
        if report.sizes_guessed:
            say(f"Episodes of unknown size, taken to be of the usual one: {report.sizes_guessed:,}")
    say(f"Excluded cameras: {', '.join(report.excluded_cameras) or 'none'}")
    say(f"Excluded callers: {', '.join(report.excluded_callers) or 'none'}")
    if report.plot:
        say(f"Plot: {report.plot}")


def _tell_results(results: ArmResults) -> None:
    say()
    say_table(
        (f"{results.seeds} SEEDS", "UNIFORM", "SURPRISE", "DIFFERENCE [95% INTERVAL]"),
        (
            (name, _bar(each.uniform), _bar(each.surprise), change(each))
            for name, each in measures(results).items()
        ),
    )
    say(f"Permutation of the labels: p = {results.permutation_p:.4f}\n")


def _tell_traps(traps: Traps) -> None:
    rows = {**traps.by_day, "without probes": traps.without_probes}
    say_table(
        ("KEPT-RECALLED", "UNIFORM", "SURPRISE", "RECALLED LATER"),
        ((name, _bar(kept.uniform), _bar(kept.surprise), kept.recalled_later) for name, kept in rows.items()),
    )
    say()
    say_table(
        ("QUERY HASH", "RECALLS", "SHARE", "CALLERS", "TAG"),
        (
            (query.hash[:12], query.recalls, f"{query.share:5.1%}", ", ".join(query.callers), query.tag)
            for query in traps.frequent_queries
        ),
    )
    say(f"\nRecalls tagged as operator probes: {traps.probes:,}. They count toward the verdict.")
    crowded = (
        " The arms then differ only in which incidents they keep." if traps.incidents_over_cap >= 1 else ""
    )
    say(f"Incidents, which both arms keep first, come to {traps.incidents_over_cap:.0%} of the cap.{crowded}")


def _bar(share: float | None) -> str:
    return "-" if share is None else f"{share:.3f} {'#' * round(share * _BAR)}"
