"""Runs all the doctor's checks. A part that fails becomes a finding, and the other checks still run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import tzinfo
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from percept.common.errors import PerceptError
from percept.common.times import timezone_of
from percept.config.locations import is_live
from percept.delivery.report import outbox_report
from percept.doctor import (
    appearance_checks,
    delivery_checks,
    evidence_checks,
    goal_checks,
    judge_checks,
    state_checks,
    watch_checks,
)
from percept.doctor.findings import DoctorReport, Finding, Level, Topic, fault_from
from percept.store.database import StoreError
from percept.store.history import CameraStatus, History
from percept.store.state import State
from percept.store.status import read_status
from percept.store.timezone import latest_timezone

if TYPE_CHECKING:
    from percept.config import Config

_MOST_INTERVALS = 100


@dataclass(frozen=True)
class DoctorOptions:
    """The flags of `percept doctor`."""

    since: float | None = None
    until: float | None = None
    snapshots: Path | None = None
    """The folder for pictures with the zones drawn on them."""
    send_test: bool = False
    download: bool = False
    """Whether to fetch a model that is not on this machine yet."""


def examine(state: State, config: Config | None = None, options: DoctorOptions | None = None) -> DoctorReport:
    options, report = options or DoctorOptions(), DoctorReport()
    watched = state.is_watched()
    statuses = _check_records(report, state, config, options, watched)
    tz, status = _site_timezone(config, statuses), read_status(state, watched=watched)
    report.findings += [*state_checks.check_site(state), *state_checks.check_losses(state, status, tz)]
    usage = evidence_checks.read_usage(state)
    report.findings.append(state_checks.check_disk(state.folder, config, usage))
    report.findings += evidence_checks.check_evidence(state, config, usage)
    report.findings += [*state_checks.check_memory(state), *appearance_checks.check_claims(state)]
    report.findings.append(state_checks.check_clock(statuses, tz))
    if config is not None and config.judge is not None:
        report.findings += judge_checks.check_judge(config.judge, state, send_test=options.send_test)
    report.findings += judge_checks.check_usage(state)
    if config is not None:
        working_sources = {
            it.source for it in statuses if watched and watch_checks.is_current(it) and not it.faults
        }
        report.findings += _check_setup(config, options, working_sources)
    report.findings += watch_checks.check_problems(status.problems, report.findings)
    report.findings.sort(key=lambda finding: list(Topic).index(finding.topic))
    return report


def _check_records(
    report: DoctorReport, state: State, config: Config | None, options: DoctorOptions, watched: bool
) -> list[CameraStatus]:
    """Adds all that the database shows to the report, and returns the cameras' statuses."""
    statuses: list[CameraStatus] = []
    span, problem = (options.since, options.until), None
    try:
        with History(state) as history:
            problem = history.check()
            report.funnel, statuses = history.funnel(*span), history.cameras()
            blind = history.blind(*span)
            tz = _site_timezone(config, statuses)
            report.blind = blind[-_MOST_INTERVALS:]
            report.findings += [
                *watch_checks.check_watch(state, statuses, config, watched, tz),
                *watch_checks.check_blind_time(blind, *span, tz),
                *watch_checks.check_frame_intervals(history, statuses, *span),
                *watch_checks.check_losses(report.funnel),
                *goal_checks.check_goals(report.funnel, history, config, *span),
            ]
        report.outbox = outbox_report(state)
        report.findings += delivery_checks.check_outbox(report.outbox, state, watched, tz)
    except StoreError as error:
        # `site.db` has a check of its own.
        own = error if error.file == state.database else None
        report.findings += state_checks.check_database(state, problem or own)
    except PerceptError as error:
        report.findings.append(fault_from(Topic.DATABASE, None, error, "Check the state folder"))
    else:
        report.findings += state_checks.check_database(state, problem)
    return statuses


def _site_timezone(config: Config | None, statuses: list[CameraStatus]) -> tzinfo:
    return timezone_of(config.timezone) if config and config.timezone else latest_timezone(statuses)


def _check_setup(config: Config, options: DoctorOptions, working_sources: set[str]) -> Iterator[Finding]:
    # These load OpenCV and the sources, which a check of the state alone does not need.
    from percept.doctor import load_checks, model_checks, source_checks, zone_pictures

    yield Finding(Level.OK, Topic.CONFIG, None, _summarise(config))
    for name in config.cameras:
        if not config.plan(name).goals:
            yield Finding(Level.WARNING, Topic.CONFIG, name, "no goal applies to it", "Add one under 'goals'")
    for warning in config.warnings():
        yield replace(fault_from(Topic.CONFIG, None, warning, ""), level=Level.WARNING)
    probes, findings = source_checks.check_sources(config, working_sources)
    yield from findings
    if options.snapshots is not None:
        yield from zone_pictures.save_snapshots(config, probes, options.snapshots)
    call_costs, findings = model_checks.check_models(config, probes, download=options.download)
    yield from findings
    seeing = [
        name
        for name, camera in config.cameras.items()
        if (probes[name].frame if name in probes else is_live(camera.source))
    ]
    yield from appearance_checks.check_appearance_model(config, seeing, download=options.download)
    yield from load_checks.check_load(config, probes, call_costs)
    if options.send_test:
        yield from delivery_checks.try_channels(config)
    else:
        yield from delivery_checks.check_channels(config)


def _summarise(config: Config) -> str:
    counts = {"camera": len(config.cameras), "goal": len(config.goals), "channel": len(config.channels)}
    return ", ".join(f"{number} {noun}{'' if number == 1 else 's'}" for noun, number in counts.items())
