"""The order of the checks. A part that fails is a finding, and the others still run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from percept.common.errors import PerceptError
from percept.delivery.report import outbox_report
from percept.doctor import delivery_checks, goal_checks, judge_checks, memory, state_checks, watch_checks
from percept.doctor.findings import DoctorReport, Finding, Level, Topic, failed
from percept.store.database import StoreError
from percept.store.history import CameraStatus, History
from percept.store.state import State

if TYPE_CHECKING:
    from percept.config import Config

_MOST_INTERVALS = 100


@dataclass(frozen=True)
class DoctorOptions:
    since: float | None = None
    until: float | None = None
    snapshots: Path | None = None
    """The folder for pictures with the zones drawn on them."""
    send_test: bool = False
    download: bool = False
    """Fetch a model that is not on this machine yet."""


def examine(state: State, config: Config | None = None, options: DoctorOptions | None = None) -> DoctorReport:
    options, report = options or DoctorOptions(), DoctorReport()
    watched = state.is_watched()
    statuses = _read_records(report, state, config, options, watched)
    report.findings += state_checks.check_storage(state, config)
    report.findings += memory.check_memory(state)
    report.findings.append(state_checks.check_clock(statuses))
    if config is not None and config.judge is not None:
        report.findings += judge_checks.check_judge(config.judge, state, send_test=options.send_test)
    report.findings += judge_checks.check_usage(state)
    if config is not None:
        seen_now = {it.source for it in statuses if watched and watch_checks.is_current(it) and not it.faults}
        report.findings += _check_setup(config, options, seen_now)
    report.findings.sort(key=lambda finding: list(Topic).index(finding.topic))
    return report


def _read_records(
    report: DoctorReport, state: State, config: Config | None, options: DoctorOptions, watched: bool
) -> list[CameraStatus]:
    statuses: list[CameraStatus] = []
    span, flaw = (options.since, options.until), None
    try:
        with History(state) as history:
            flaw = history.check()
            report.funnel, statuses = history.funnel(*span), history.cameras()
            blind = history.blind(*span)
            report.blind = blind[-_MOST_INTERVALS:]
            report.findings += [
                *watch_checks.check_watch(state, statuses, config, watched),
                *watch_checks.check_blindness(blind, *span),
                *watch_checks.check_losses(report.funnel),
                *goal_checks.check_goals(report.funnel, history, config, *span),
            ]
        report.outbox = outbox_report(state)
        report.findings += delivery_checks.check_outbox(report.outbox, state, watched)
    except StoreError as error:
        report.findings += state_checks.check_database(state, flaw or error)
    except PerceptError as error:
        report.findings.append(failed(Topic.DATABASE, None, error, "Check the state folder"))
    else:
        report.findings += state_checks.check_database(state, flaw)
    return statuses


def _check_setup(config: Config, options: DoctorOptions, seen_now: set[str]) -> Iterator[Finding]:
    from percept.doctor import load_checks, model_checks, source_checks, zone_pictures

    yield Finding(Level.OK, Topic.CONFIG, None, _contents(config))
    for name in config.cameras:
        if not config.plan(name).goals:
            yield Finding(Level.WARNING, Topic.CONFIG, name, "no goal applies to it", "Add one under 'goals'")
    probes, findings = source_checks.check_sources(config, seen_now)
    yield from findings
    if options.snapshots is not None:
        yield from zone_pictures.save_snapshots(config, probes, options.snapshots)
    call_costs, findings = model_checks.check_models(config, probes, download=options.download)
    yield from findings
    yield from load_checks.check_load(config, probes, call_costs)
    if options.send_test:
        yield from delivery_checks.try_channels(config)
    else:
        yield from delivery_checks.check_channels(config)


def _contents(config: Config) -> str:
    counts = {"camera": len(config.cameras), "goal": len(config.goals), "channel": len(config.channels)}
    return ", ".join(f"{number} {noun}{'' if number == 1 else 's'}" for noun, number in counts.items())
