"""What the experiment reports. Its JSON has these names."""

from __future__ import annotations

from enum import StrEnum

from msgspec import Struct


class RetentionVerdict(StrEnum):
    KEPT = "kept"
    DECLINED = "declined"
    DECLINED_FOR_NOW = "declined_for_now"
    VOID = "void"


class ValidityGuard(StrEnum):
    ENOUGH_HISTORY = "enough_history"
    ENOUGH_RECALLED = "enough_recalled"
    BEATS_BASELINES = "beats_baselines"
    NOT_COLLAPSED = "not_collapsed"
    CONSTANT_STREAM = "constant_stream"
    FORGOT_ENOUGH = "forgot_enough"


class Simulation(StrEnum):
    SURPRISE_MATTERS = "surprise-matters"
    UNRELATED = "unrelated"
    ROUTINE_MATTERS = "routine-matters"


class GuardResult(Struct, frozen=True):
    guard: ValidityGuard
    passed: bool
    detail: str


class ArmComparison(Struct, frozen=True):
    """Means over the seeds. `low` and `high` bound the Welch 95% interval of the difference."""

    uniform: float
    surprise: float
    difference: float
    low: float
    high: float
    uniform_by_seed: list[float]
    surprise_by_seed: list[float]


class WindowSummary(Struct, frozen=True):
    since: str
    scored_since: str
    until: str
    weeks_slid: int
    trained: int
    scored: int
    unrecallable: int
    recalled_later: int


class ArmResults(Struct, frozen=True):
    seeds: int
    kept_recalled: ArmComparison
    precision: ArmComparison
    phi: ArmComparison
    forgot: ArmComparison
    permutation_p: float


class FrequentQuery(Struct, frozen=True):
    hash: str
    recalls: int
    share: float
    callers: list[str]
    tag: str | None


class KeptRecalled(Struct, frozen=True):
    """Kept-recalled of some of the episodes. None where none of them was recalled."""

    recalled_later: int
    uniform: float | None
    surprise: float | None


class Traps(Struct, frozen=True):
    frequent_queries: list[FrequentQuery]
    by_day: dict[str, KeptRecalled]
    probes: int
    without_probes: KeptRecalled
    incidents_over_cap: float
    """The incidents' bytes over the cap. Both arms keep incidents first."""


class RetentionReport(Struct, frozen=True, kw_only=True):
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
