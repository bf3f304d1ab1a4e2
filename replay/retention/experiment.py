"""Runs the retention experiment, and decides its verdict by a rule that is fixed beforehand."""

from __future__ import annotations

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from msgspec.structs import replace

from percept.common.times import rfc3339
from percept.common.units import format_size
from percept.memory.novelty import EpisodeFeatures, SurpriseModel
from percept.memory.predicates import DAY
from replay.retention.hints import is_probe, tag_of
from replay.retention.results import (
    ArmResults,
    FrequentQuery,
    GuardResult,
    RetentionReport,
    RetentionVerdict,
    Traps,
    ValidityGuard,
    WindowSummary,
)
from replay.retention.site_history import (
    MIN_RECALLED,
    NEEDED_DAYS,
    SCORED_DAYS,
    TRAINED_DAYS,
    WINDOW_DAYS,
    ScoringWindow,
    SiteHistory,
    first_day,
    recalled_later,
    windows,
)
from replay.retention.trials import SeedTrial, kept_recalled_of, run_trials, score_trials

SEEDS, MORE_SEEDS = 10, 20
MIN_FORGOTTEN = 0.75
MAX_PHI_FALL = 0.02
SIGNIFICANT = 0.01
MIN_SPREAD = 0.001
CONSTANT_STEPS = 500
MAX_QUERIES = 10


def run_experiment(
    site: SiteHistory,
    *,
    seed: int = 0,
    cap: int | None = None,
    without_cameras: Collection[str] = (),
    without_callers: Collection[str] = (),
) -> RetentionReport:
    """Chooses a window of the site's history, runs both arms on it, and returns the verdict."""
    site = dataclasses.replace(
        site,
        episodes=[episode for episode in site.episodes if episode.camera not in without_cameras],
        recalls=[recall for recall in site.recalls if recall.caller not in without_callers],
    )
    report = RetentionReport(
        seed=seed,
        cap=cap or max(site.cap * SCORED_DAYS // WINDOW_DAYS, 1),
        shared_encoder=site.shared_encoder,
        sizes_guessed=site.sizes_guessed,
        excluded_cameras=sorted(without_cameras),
        excluded_callers=sorted(without_callers),
    )
    window, checks = _choose_window(site)
    if window is not None:
        report = replace(report, window=_summarize_window(window), labels_sha256=window.labels_sha256())
        if all(check.passed for check in checks):
            report, more = _run_arms(site, window, report)
            checks += more
    if failed := [check for check in checks if not check.passed]:
        reason = "; ".join(f"{check.guard}: {check.detail}" for check in failed)
        report = replace(report, verdict=RetentionVerdict.VOID, reason=reason)
    return replace(report, guards=checks, failed_guards=[check.guard for check in failed])


def decide_verdict(results: ArmResults, shared_encoder: bool) -> tuple[RetentionVerdict, str]:
    """Applies the rule to the results, and returns the verdict with its reason."""
    if results.kept_recalled.high < 0:
        return RetentionVerdict.DECLINED, "surprise kept less of what was recalled later"
    if results.precision.difference < 0:
        return RetentionVerdict.DECLINED, "precision fell: fewer of surprise's survivors were recalled later"
    doubts = {
        "the interval of kept-recalled includes zero": results.kept_recalled.low <= 0,
        "precision did not rise": results.precision.difference <= 0,
        f"Φ may have fallen by more than {MAX_PHI_FALL}": results.phi.low < -MAX_PHI_FALL,
        f"chance could explain it (p = {results.permutation_p:.4f})": results.permutation_p >= SIGNIFICANT,
        "search and surprise share an encoder": shared_encoder,
    }
    if standing := [doubt for doubt, stands in doubts.items() if stands]:
        return RetentionVerdict.DECLINED_FOR_NOW, "; ".join(standing)
    return RetentionVerdict.KEPT, "surprise kept more of what was recalled later, by more than chance"


def _choose_window(site: SiteHistory) -> tuple[ScoringWindow | None, list[GuardResult]]:
    """Returns the first window with enough recalled episodes, else the last, and the guards on history."""
    if (start := first_day(site)) is None:
        detail = f"no search or lookup is logged, and {NEEDED_DAYS} days must pass after the first"
        return None, [GuardResult(ValidityGuard.ENOUGH_HISTORY, False, detail)]
    window = None
    for window in windows(site, start):
        if len(window.recalled) >= MIN_RECALLED:
            break
    days = f"{max(site.now - start, 0) // DAY:.0f} whole days since the first recall, of {NEEDED_DAYS} needed"
    if window is None:
        detail = f"{days}. Try again from {rfc3339(start + NEEDED_DAYS * DAY)[:10]}"
        return None, [GuardResult(ValidityGuard.ENOUGH_HISTORY, False, detail)]
    count = len(window.recalled)
    detail = f"episodes recalled later: {count:,}, of {MIN_RECALLED} needed"
    if count < MIN_RECALLED:
        detail += ", and no later window is complete yet"
    return window, [
        GuardResult(ValidityGuard.ENOUGH_HISTORY, True, days),
        GuardResult(ValidityGuard.ENOUGH_RECALLED, count >= MIN_RECALLED, detail),
    ]


def _run_arms(
    site: SiteHistory, window: ScoringWindow, report: RetentionReport
) -> tuple[RetentionReport, list[GuardResult]]:
    """Runs both arms, with more seeds if the first leave the verdict open."""
    surprises, checks = _predict_surprise(window)
    trials: list[SeedTrial] = []
    for count in (SEEDS, MORE_SEEDS):
        seeds = [(report.seed, number) for number in range(len(trials), count)]
        trials += run_trials(window.written, surprises, report.cap, seeds)
        results = score_trials(window, trials, report.seed)
        verdict, reason = decide_verdict(results, site.shared_encoder)
        forgetting = _check_forgetting(window, results, report.cap)
        if verdict is not RetentionVerdict.DECLINED_FOR_NOW or not all(
            each.passed for each in (*checks, forgetting)
        ):
            break
    traps = _find_traps(site, window, trials, report.cap)
    return replace(report, verdict=verdict, reason=reason, results=results, traps=traps), [
        *checks,
        forgetting,
    ]


def _check_forgetting(window: ScoringWindow, results: ArmResults, cap: int) -> GuardResult:
    forgot = results.forgot
    least = min(forgot.uniform, forgot.surprise)
    detail = f"uniform forgot {forgot.uniform:.1%} and surprise {forgot.surprise:.1%}"
    detail += f", of {MIN_FORGOTTEN:.0%} needed"
    if least < MIN_FORGOTTEN:
        total = sum(episode.size for episode in window.written)
        smaller = min(total, cap / (1 - least)) / 5
        detail += f". Try --cap {format_size(smaller).replace(' ', '')}"
    return GuardResult(ValidityGuard.FORGOT_ENOUGH, least >= MIN_FORGOTTEN, detail)


def _summarize_window(window: ScoringWindow) -> WindowSummary:
    since, scored_since, until = (
        rfc3339(window.start + days * DAY) for days in (0, TRAINED_DAYS, WINDOW_DAYS)
    )
    return WindowSummary(
        since,
        scored_since,
        until,
        weeks_slid=window.slides,
        trained=len(window.training),
        scored=len(window.scored),
        unrecallable=len(window.written) - len(window.scored),
        recalled_later=len(window.recalled),
    )


def _predict_surprise(window: ScoringWindow) -> tuple[list[float], list[GuardResult]]:
    """Returns the surprise of each written episode, and the guards that check the predictor.

    As in a watch, each episode is predicted first and learnt after.
    """
    cameras: dict[str, SurpriseModel] = defaultdict(SurpriseModel)
    for episode in window.training:
        cameras[episode.camera].learn(episode.features)
    surprises, errors = [], []
    expected: dict[str, set[tuple[str, ...]]] = defaultdict(set)
    for episode in window.written:
        model = cameras[episode.camera]
        errors.append(model.errors(episode.features))
        expected[episode.camera].add(model.expected())
        surprises.append(model.learn(episode.features))
    ours, last_state, mean = np.mean(errors, axis=0).tolist()
    forecasts, spread = max(map(len, expected.values())), float(np.std(surprises))
    constant = _constant_surprise(window.written[0].features)
    return surprises, [
        GuardResult(
            ValidityGuard.BEATS_BASELINES,
            ours < min(last_state, mean),
            f"its error is {ours:.3f} bits, against {last_state:.3f} for the last state "
            f"and {mean:.3f} for the mean",
        ),
        GuardResult(
            ValidityGuard.NOT_COLLAPSED,
            forecasts > 1 and spread > MIN_SPREAD,
            f"different forecasts for one camera: {forecasts}; the spread of surprise: {spread:.3f}",
        ),
        GuardResult(
            ValidityGuard.CONSTANT_STREAM,
            constant == 0,
            f"a constant stream's greatest surprise is {constant:g}",
        ),
    ]


def _constant_surprise(features: EpisodeFeatures) -> float:
    model = SurpriseModel()
    return max(model.learn(features) for _ in range(CONSTANT_STEPS))


def _find_traps(site: SiteHistory, window: ScoringWindow, trials: Sequence[SeedTrial], cap: int) -> Traps:
    """Collects the figures that show what could make the verdict mislead."""
    since, until = window.start + TRAINED_DAYS * DAY, window.start + NEEDED_DAYS * DAY
    recalls = [recall for recall in site.recalls if window.start <= recall.at <= until]
    counts = Counter(recall.query for recall in recalls)
    tags = {query: tag_of(query, site.hints) for query in counts}
    without_probes = [recall for recall in recalls if not is_probe(tags[recall.query])]
    recalled = [episode for episode in window.written if episode.id in window.recalled]
    return Traps(
        frequent_queries=[
            FrequentQuery(
                query,
                count,
                count / len(recalls),
                sorted({recall.caller for recall in recalls if recall.query == query}),
                tags[query],
            )
            for query, count in counts.most_common(MAX_QUERIES)
        ],
        by_day={
            rfc3339(since + day * DAY)[:10]: kept_recalled_of(
                window, trials, {episode.id for episode in recalled if window.day_of(episode) == day}
            )
            for day in range(SCORED_DAYS)
        },
        probes=len(recalls) - len(without_probes),
        without_probes=kept_recalled_of(window, trials, recalled_later(recalled, without_probes)),
        incidents_over_cap=sum(episode.size for episode in window.written if episode.incident) / cap,
    )
