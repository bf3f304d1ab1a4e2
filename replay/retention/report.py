"""Presents the experiment's result: as text, as an SVG plot, and as the verdict file that `doctor` reads."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterator
from html import escape
from pathlib import Path

from percept.cli.output import say, say_table
from percept.common.errors import InputError
from percept.common.files import write_atomically
from percept.common.times import rfc3339
from percept.common.units import counted, format_size
from percept.store.state import State
from replay.retention.results import (
    ArmComparison,
    ArmResults,
    KeptRecalled,
    RetentionReport,
    RetentionVerdict,
    Traps,
)

_TEXT_BAR_WIDTH = 20
_ARMS = ("uniform (U)", "#6b7280"), ("surprise (S)", "#c2570c")
_WIDTH, _HEIGHT, _CHART_HEIGHT = 900, 600, 150
FORMAT = 1
PLOT = "percept-retention.svg"


def print_report(report: RetentionReport) -> None:
    """Prints the verdict, the guards, the results and the traps."""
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
        _print_results(report.results)
        _print_traps(report.traps)
        say(f"Search and surprise share an encoder: {'YES' if report.shared_encoder else 'no'}")
        if report.sizes_guessed:
            say(f"Episodes of unknown size, taken to be of the usual one: {report.sizes_guessed:,}")
    say(f"Excluded cameras: {', '.join(report.excluded_cameras) or 'none'}")
    say(f"Excluded callers: {', '.join(report.excluded_callers) or 'none'}")
    if report.plot:
        say(f"Plot: {report.plot}")


def _print_results(results: ArmResults) -> None:
    say()
    say_table(
        (f"{results.seeds} SEEDS", "UNIFORM", "SURPRISE", "DIFFERENCE [95% INTERVAL]"),
        (
            (name, _text_bar(each.uniform), _text_bar(each.surprise), _format_difference(each))
            for name, each in _metrics(results).items()
        ),
    )
    say(f"Permutation of the labels: p = {results.permutation_p:.4f}\n")


def _print_traps(traps: Traps) -> None:
    rows = {**traps.by_day, "without probes": traps.without_probes}
    say_table(
        ("KEPT-RECALLED", "UNIFORM", "SURPRISE", "RECALLED LATER"),
        (
            (name, _text_bar(kept.uniform), _text_bar(kept.surprise), kept.recalled_later)
            for name, kept in rows.items()
        ),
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


def _text_bar(share: float | None) -> str:
    return "-" if share is None else f"{share:.3f} {'#' * round(share * _TEXT_BAR_WIDTH)}"


def _metrics(results: ArmResults) -> dict[str, ArmComparison]:
    return {"kept-recalled": results.kept_recalled, "precision": results.precision, "Φ": results.phi}


def _format_difference(measure: ArmComparison) -> str:
    return f"{measure.difference:+.3f} [{measure.low:+.3f}, {measure.high:+.3f}]"


def draw_plot(report: RetentionReport) -> str:
    """Returns the report as one self-contained SVG."""
    title = f"Retention experiment: {report.verdict}"
    if report.simulated:
        title += f" (simulated: {report.simulated})"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {_HEIGHT}" role="img" '
        'font-family="sans-serif" font-size="13">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="white"/>',
        _text(30, 34, title, "start", 19),
        _text(30, 58, report.reason if len(report.reason) < 130 else f"{report.reason[:127]}...", "start"),
    ]
    if report.results and report.traps:
        for at, (name, measure) in enumerate(_metrics(report.results).items()):
            parts += _seed_chart(70 + 285 * at, 275, name, measure)
        parts += _day_chart(70, 530, report.traps.by_day)
    return "\n".join([*parts, "</svg>\n"])


def _seed_chart(left: int, base: int, name: str, measure: ArmComparison) -> Iterator[str]:
    arms = (measure.uniform, measure.uniform_by_seed), (measure.surprise, measure.surprise_by_seed)
    top = min(1.0, (max(max(values) for _, values in arms) // 0.2 + 1) * 0.2)
    yield _text(left + 110, base - _CHART_HEIGHT - 30, f"{name}, by seed", size=15)
    yield _text(left + 110, base - _CHART_HEIGHT - 12, f"S - U: {_format_difference(measure)}")
    yield from _axis(left, base, 220, top)
    for at, ((mean, values), (arm, colour)) in enumerate(zip(arms, _ARMS, strict=True)):
        x = left + 20 + 105 * at
        yield _bar(x, base, 75, mean / top, f"{colour}55")
        for number, value in enumerate(values):
            across, y = x + 6 + 63 * number / (len(values) - 1), base - _CHART_HEIGHT * value / top
            yield f'<circle cx="{across:.1f}" cy="{y:.1f}" r="2.5" fill="{colour}"/>'
        yield _text(x + 37, base + 18, arm)


def _day_chart(left: int, base: int, days: dict[str, KeptRecalled]) -> Iterator[str]:
    yield _text(
        left + 395,
        base - _CHART_HEIGHT - 16,
        "kept-recalled by day written: U on the left, S on the right",
        size=15,
    )
    yield from _axis(left, base, 790, 1.0)
    for at, (day, kept) in enumerate(days.items()):
        x = left + 79 * at + 40
        for offset, share, (_, colour) in zip((-25, 1), (kept.uniform, kept.surprise), _ARMS, strict=True):
            yield _bar(x + offset, base, 24, share or 0.0, colour)
        yield _text(x, base + 18, day[5:])
        yield _text(x, base + 35, f"{kept.recalled_later:,} recalled", size=11)


def _axis(left: int, base: int, width: int, top: float) -> Iterator[str]:
    for step in (0, 0.5, 1):
        yield f'<path d="M{left} {base - _CHART_HEIGHT * step}h{width}" stroke="#d1d5db"/>'
        yield _text(left - 6, base - _CHART_HEIGHT * step + 4, f"{top * step:.1f}", "end", 11)


def _bar(x: int, base: int, width: int, share: float, colour: str) -> str:
    height = _CHART_HEIGHT * share
    return f'<rect x="{x}" y="{base - height:.1f}" width="{width}" height="{height:.1f}" fill="{colour}"/>'


def _text(x: float, y: float, words: str, anchor: str = "middle", size: int = 13) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" font-size="{size}">{escape(words)}</text>'


def plot_path(chosen: Path | None, state: State) -> Path:
    """Returns where the plot goes.

    The default is the current folder, or a temporary one if that is the state's or is write-protected.
    """
    path = (chosen or Path(PLOT)).expanduser().resolve()
    in_state = path.is_relative_to(state.folder.resolve())
    if chosen is None:
        usable = not in_state and os.access(path.parent, os.W_OK)
        return path if usable else Path(tempfile.mkdtemp(prefix="percept-")) / PLOT
    if in_state:
        raise InputError("the plot can't go into the state folder", file=chosen)
    if path.suffix.lower() != ".svg":
        raise InputError("the plot is an SVG, so its name must end in .svg", file=chosen)
    if not path.parent.is_dir():
        raise InputError("there is no such folder for the plot", file=chosen.parent)
    return path


def save_verdict(state: State, report: RetentionReport, now: float) -> None:
    """Saves the verdict for `doctor`. A void one is saved only to replace an earlier verdict."""
    path = state.folder / "experiments" / "retention.json"
    if report.verdict is not RetentionVerdict.VOID or path.exists():
        kept = {"format": FORMAT, "verdict": report.verdict, "at": rfc3339(now)}
        save_text(path, json.dumps(kept | {"labels_sha256": report.labels_sha256 or ""}) + "\n")


def save_text(path: Path, text: str) -> None:
    """Writes the file atomically, and makes its folder if need be."""
    try:
        path.parent.mkdir(mode=0o700, exist_ok=True)
        write_atomically(path, text.encode())
    except OSError as error:
        raise InputError(f"can't write this: {error.strerror}", file=path) from None
