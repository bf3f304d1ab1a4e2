"""The records that the retention experiment reports. Their field names are those of its JSON."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct


class RetentionVerdict(StrEnum):
    """Whether the surprise policy is recommended. A run is void if a guard failed."""

    KEPT = "kept"
    DECLINED = "declined"
    DECLINED_FOR_NOW = "declined_for_now"
    VOID = "void"


class ValidityGuard(StrEnum):
    """A condition without which the verdict would mean nothing."""

    ENOUGH_HISTORY = "enough_history"
    ENOUGH_RECALLED = "enough_recalled"
    BEATS_BASELINES = "beats_baselines"
    NOT_COLLAPSED = "not_collapsed"
    CONSTANT_STREAM = "constant_stream"
    FORGOT_ENOUGH = "forgot_enough"


class Simulation(StrEnum):
    """A made-up site, named for which of its episodes are searched for."""

    SURPRISE_MATTERS = "surprise-matters"
    UNRELATED = "unrelated"
    ROUTINE_MATTERS = "routine-matters"


class GuardResult(Struct, frozen=True):
    """Whether one guard held, and the figures behind that."""

    guard: ValidityGuard
    passed: bool
    detail: str


class ArmComparison(Struct, frozen=True):
    """One metric under uniform eviction and under eviction by surprise, as means over the seeds.

    `low` and `high` bound the Welch 95% interval of the difference.
    """

    uniform: float
    surprise: float
    difference: float
    low: float
    high: float
    uniform_by_seed: list[float]
    surprise_by_seed: list[float]


class WindowSummary(Struct, frozen=True):
    """The days that were used, and how many episodes they hold."""

    since: str
    scored_since: str
    until: str
    weeks_slid: int
    trained: int
    scored: int
    unrecallable: int
    recalled_later: int


class ArmResults(Struct, frozen=True):
    """The two arms compared on each metric, and the p of the permutation test."""

    seeds: int
    kept_recalled: ArmComparison
    precision: ArmComparison
    phi: ArmComparison
    forgot: ArmComparison
    permutation_p: float


class FrequentQuery(Struct, frozen=True):
    """One of the most frequent queries, which may sway the labels."""

    hash: str
    recalls: int
    share: float
    callers: list[str]
    tag: str | None


class KeptRecalled(Struct, frozen=True):
    """The share of some recalled episodes that each arm kept. It is None if there are no such episodes."""

    recalled_later: int
    uniform: float | None
    surprise: float | None


class Traps(Struct, frozen=True):
    """Figures that show what could make a verdict mislead."""

    frequent_queries: list[FrequentQuery]
    by_day: dict[str, KeptRecalled]
    probes: int
    without_probes: KeptRecalled
    incidents_over_cap: float
    """The incidents' bytes over the cap. Both arms keep incidents first."""


class RetentionReport(Struct, frozen=True, kw_only=True):
    """Everything that one run of the experiment found."""

    verdict: RetentionVerdict = RetentionVerdict.VOID
    reason: str = ""
    failed_guards: list[ValidityGuard] = []
    guards: list[GuardResult] = []
    simulated: Simulation | None = None
    seed: int
    cap: int
    shared_encoder: bool
    sizes_guessed: int
    excluded_cameras: list[str]
    excluded_callers: list[str]
    window: WindowSummary | None = None
    labels_sha256: str | None = None
    results: ArmResults | None = None
    traps: Traps | None = None
    plot: str | None = None
