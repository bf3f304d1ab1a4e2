"""The report as one self-contained SVG."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape

from replay.retention.results import ArmComparison, ArmResults, KeptRecalled, RetentionReport

_ARMS = ("uniform (U)", "#6b7280"), ("surprise (S)", "#c2570c")
_WIDTH, _HEIGHT, _TALL = 900, 600, 150


def measures(results: ArmResults) -> dict[str, ArmComparison]:
    return {"kept-recalled": results.kept_recalled, "precision": results.precision, "Φ": results.phi}


def change(measure: ArmComparison) -> str:
    return f"{measure.difference:+.3f} [{measure.low:+.3f}, {measure.high:+.3f}]"


def draw(report: RetentionReport) -> str:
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
        for at, (name, measure) in enumerate(measures(report.results).items()):
            parts += _seeds(70 + 285 * at, 275, name, measure)
        parts += _days(70, 530, report.traps.by_day)
    return "\n".join([*parts, "</svg>\n"])


def _seeds(left: int, base: int, name: str, measure: ArmComparison) -> Iterator[str]:
    arms = (measure.uniform, measure.uniform_by_seed), (measure.surprise, measure.surprise_by_seed)
    top = min(1.0, (max(max(values) for _, values in arms) // 0.2 + 1) * 0.2)
    yield _text(left + 110, base - _TALL - 30, f"{name}, by seed", size=15)
    yield _text(left + 110, base - _TALL - 12, f"S - U: {change(measure)}")
    yield from _axis(left, base, 220, top)
    for at, ((mean, values), (arm, colour)) in enumerate(zip(arms, _ARMS, strict=True)):
        x = left + 20 + 105 * at
        yield _bar(x, base, 75, mean / top, f"{colour}55")
        for number, value in enumerate(values):
            across, y = x + 6 + 63 * number / (len(values) - 1), base - _TALL * value / top
            yield f'<circle cx="{across:.1f}" cy="{y:.1f}" r="2.5" fill="{colour}"/>'
        yield _text(x + 37, base + 18, arm)


def _days(left: int, base: int, days: dict[str, KeptRecalled]) -> Iterator[str]:
    yield _text(
        left + 395, base - _TALL - 16, "kept-recalled by day written: U on the left, S on the right", size=15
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
        yield f'<path d="M{left} {base - _TALL * step}h{width}" stroke="#d1d5db"/>'
        yield _text(left - 6, base - _TALL * step + 4, f"{top * step:.1f}", "end", 11)


def _bar(x: int, base: int, width: int, share: float, colour: str) -> str:
    height = _TALL * share
    return f'<rect x="{x}" y="{base - height:.1f}" width="{width}" height="{height:.1f}" fill="{colour}"/>'


def _text(x: float, y: float, words: str, anchor: str = "middle", size: int = 13) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" font-size="{size}">{escape(words)}</text>'
