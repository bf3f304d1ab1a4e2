"""Reads the watch's records from `watch.db`, also while the watch runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from evidence.database_files import integrity_problem
from percept.common.times import rfc3339
from percept.core.funnel import BUCKET, Funnel, FunnelCell, FunnelOutcome
from percept.core.incidents import UNUSUAL, Incident
from percept.core.inputs import CameraFault
from percept.core.plan import CameraPlan, GoalPlan
from percept.core.sparse import SPARSE
from percept.store.database import explained, open_for_reading
from percept.store.state import State
from percept.store.stays import StayReader


@dataclass(frozen=True)
class Filter:
    """Selects incidents or episodes. Names match in any letter case. `since` is included and `until` not."""

    camera: str | None = None
    goal: str | None = None
    subject: str | None = None
    label: str | None = None
    since: float | None = None
    until: float | None = None
    last: int | None = None
    """Keeps only this many of the newest."""


EVERYTHING = Filter()


class StoredEpisode(msgspec.Struct, frozen=True):
    """An episode as `percept episodes --json` prints it."""

    id: str
    camera: str
    goal: str
    subject: str | None
    value: str
    t: float
    at: str
    duration: float
    """Seconds up to its end or, while it is open, up to its latest edge."""
    ending: str | None
    incident: str | None
    refusal: str | None
    label: str | None = None
    zone: str | None = None
    """The zone or line that its goal watches."""
    surprise: float | None = None
    """How unusual it was for its camera. None until it ends."""


EPISODE_COLUMNS = ", ".join("epoch" if name == "at" else name for name in StoredEpisode.__struct_fields__)


def stored_episode(row: Sequence[Any]) -> StoredEpisode:
    cells = list(row)
    cells[5:8] = round(row[5], 3), rfc3339(row[6]), round(row[7], 3)
    return StoredEpisode(*cells)


class CameraStatus(msgspec.Struct, frozen=True):
    """A camera's latest heartbeat. A running watch writes one each second."""

    camera: str
    source: str
    detector: str
    live: bool
    resumable: bool
    run: str
    t: float
    origin: float
    """The wall-clock time at which `t` was 0."""
    at: float
    """When it was written, in seconds past 1970."""
    faults: tuple[CameraFault, ...]
    since: float = 0.0
    """The first `t` of a stream's run, over all its restarts."""
    zones: tuple[str, ...] = ()
    node: str | None = None
    """Where its worker runs, in a fleet."""
    timezone: str | None = None
    """The config's `timezone`."""
    plan: CameraPlan | None = None
    """The `outline_of` its plan. Release 0.1.0 stored none."""


def outline_of(plan: CameraPlan) -> CameraPlan:
    """Returns the little of a plan that questions need: its goals' kinds and places, and its labels."""
    goals = tuple(
        GoalPlan(
            each.name,
            each.when,
            each.zone,
            line=each.line,
            direction=each.direction,
            labels=each.labels,
            hold=each.hold,
        )
        for each in plan.goals
    )
    labels: dict[str, tuple[str, ...]] = dict.fromkeys(plan.custom_labels, ())
    return CameraPlan(
        plan.name, goals, lines=plan.lines, tallies=plan.tallies, objects=plan.objects, custom_labels=labels
    )


class GoalRecord(msgspec.Struct, frozen=True):
    """When a camera watched for a goal, to the minute, and what is left of its incidents."""

    camera: str
    goal: str
    since: float
    until: float
    forgotten: int
    """How many of its incidents have been pruned."""
    oldest: float | None
    """The time of the oldest that is left."""


class BlindInterval(msgspec.Struct, frozen=True):
    """A span in which a camera was not watching, in seconds past 1970."""

    camera: str
    since: float
    until: float
    cause: str


class IncidentPage(msgspec.Struct, frozen=True):
    """One page of the incidents that match a filter."""

    incidents: list[Incident]
    total: int
    """How many there are on all pages."""
    next: str | None
    """What to give as `before` for the page after this one."""
    latest: int
    """The number of the last incident that was stored by then, whether or not it matches."""


class History:
    """A read-only connection to `watch.db`. Use it as a context manager."""

    def __init__(self, state: State) -> None:
        self._path, self._db = state.database, open_for_reading(state.database)
        # SQLite's own NOCASE knows only ASCII.
        self._db.create_function("fold", 1, lambda text: text and text.casefold(), deterministic=True)

    @property
    def stays(self) -> StayReader:
        return StayReader(self._rows)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    def incidents(self, wanted: Filter = EVERYTHING) -> Iterator[Incident]:
        """Yields the matching incidents, oldest first."""
        for (body,) in self._select("incidents", "body", wanted):
            yield msgspec.json.decode(body, type=Incident)

    def incident(self, incident_id: str) -> Incident | None:
        for (body,) in self._rows("SELECT body FROM incidents WHERE id = ?", incident_id):
            return msgspec.json.decode(body, type=Incident)
        return None

    def run_of(self, incident_id: str) -> str | None:
        rows = self._rows("SELECT run FROM incidents WHERE id = ?", incident_id)
        return next((run for (run,) in rows), None)

    def episode(self, episode_id: str) -> StoredEpisode | None:
        rows = self._rows(f"SELECT {EPISODE_COLUMNS} FROM episodes WHERE id = ?", episode_id)
        return next(map(stored_episode, rows), None)

    def of_visit(self, visit: str) -> list[Incident]:
        """Returns the incidents of a visit, oldest first."""
        named = msgspec.json.encode({"visit": visit})[1:-1]
        rows = self._rows("SELECT body FROM incidents WHERE instr(body, ?) ORDER BY +epoch, seq", named)
        return [msgspec.json.decode(body, type=Incident) for (body,) in rows]

    def refused(self, reasons: Sequence[str], most: int) -> list[StoredEpisode]:
        """Returns the latest episodes that were refused for one of the reasons, newest first."""
        query = f"SELECT {EPISODE_COLUMNS} FROM episodes WHERE refusal IN (SELECT value FROM json_each(?))"
        rows = self._rows(f"{query} ORDER BY epoch DESC LIMIT ?", msgspec.json.encode(reasons).decode(), most)
        return list(map(stored_episode, rows))

    def page(
        self,
        wanted: Filter,
        size: int,
        before: str | None = None,
        *,
        only: Sequence[str] | None = None,
        but: Sequence[str] | None = None,
        but_goals: Sequence[str] = (),
        after: int | None = None,
        through: int | None = None,
    ) -> IncidentPage:
        """Returns a page, newest first. `only` and `but` list incident ids to keep and to leave out.

        `after` keeps those stored since an earlier page's `latest`, and `through` those stored by then.
        Names match exactly, so that the index alone can answer.
        """
        _, (_, latest) = self.newest()
        if after is not None and after > latest:
            after = 0  # Another database has taken the place of the one that gave the number.
        latest = latest if through is None else min(through, latest)
        tests: dict[str, object] = {
            f"{name} = ?": getattr(wanted, name) for name in ("camera", "goal", "subject", "label")
        }
        tests |= {"epoch >= ?": wanted.since, "epoch < ?": wanted.until}
        tests |= {"seq > ?": after, "+seq <= ?": latest}
        listed = "(SELECT seq FROM incidents WHERE id IN (SELECT value FROM json_each(?)))"
        for test, ids in (("IN", only), ("NOT IN", but)):
            tests[f"seq {test} {listed}"] = None if ids is None else msgspec.json.encode(ids).decode()
        if but_goals:
            tests["goal NOT IN (SELECT value FROM json_each(?))"] = msgspec.json.encode(but_goals).decode()
        tests = {test: value for test, value in tests.items() if value is not None}
        matching, values = f"FROM incidents WHERE {' AND '.join(tests) or 1}", list(tests.values())
        ((total,),) = self._rows(f"SELECT count(*) {matching}", *values)
        if before is not None:
            matching += " AND (epoch, seq) < (SELECT epoch, seq FROM incidents WHERE id = ?)"
            values.append(before)
        rows = self._rows(f"SELECT body {matching} ORDER BY epoch DESC, seq DESC LIMIT ?", *values, size + 1)
        found = [msgspec.json.decode(body, type=Incident) for (body,) in rows]
        return IncidentPage(found[:size], total, found[size - 1].id if len(found) > size else None, latest)

    def incident_episodes(self) -> Iterator[tuple[str, str]]:
        """Yields the id of every incident, with its episode's."""
        return self._rows("SELECT id, json_extract(CAST(body AS TEXT), '$.episode') FROM incidents")

    def ongoing_incident(self, camera: str, goal: str) -> Incident | None:
        """Returns the latest incident of the goal whose episode has not ended."""
        query = "SELECT incident FROM episodes INDEXED BY open_episodes"
        query += " WHERE camera = ? AND ending IS NULL AND goal = ? ORDER BY epoch DESC"
        return next((self.incident(id) for (id,) in self._rows(query, camera, goal) if id), None)

    def is_in_view(self, camera: str, run: str, subject: str) -> bool | None:
        """Returns whether the entity was still there when last watched, or None if it has no stay."""
        query = "SELECT max(ending IS NULL) FROM stays WHERE subject = ? AND camera = ? AND run = ?"
        ((is_open,),) = self._rows(query, subject, camera, run)
        return None if is_open is None else bool(is_open)

    def last_watched(self, camera: str, run: str) -> tuple[float, bool] | tuple[None, None]:
        """Returns when the run last saw through the camera, and whether it has not gone blind since."""
        query = "SELECT until, open FROM watched WHERE camera = ? AND run = ? ORDER BY until DESC LIMIT 1"
        return next(((until, bool(sees)) for until, sees in self._rows(query, camera, run)), (None, None))

    def goals(self) -> list[str]:
        """Returns every goal that has a row in the funnel."""
        return sorted(goal for (goal,) in self._rows("SELECT DISTINCT goal FROM funnel") if goal)

    def goal_records(self) -> list[GoalRecord]:
        rows = self._rows(
            "SELECT camera, goal, since, until, max(fired - coalesce(kept, 0), 0), oldest FROM"
            " (SELECT camera, goal, min(minute) * ?1 AS since, (max(minute) + 1) * ?1 AS until,"
            " sum(n * (outcome = ?2)) AS fired FROM funnel WHERE goal != '' GROUP BY 1, 2) LEFT JOIN"
            " (SELECT camera, goal, count(*) AS kept, min(epoch) AS oldest FROM incidents GROUP BY 1, 2)"
            " USING (camera, goal) ORDER BY goal, camera",
            *(BUCKET, FunnelOutcome.FIRED),
        )
        return [GoalRecord(*row) for row in rows]

    def fired_at(self, wanted: Filter) -> dict[tuple[str, str], list[float]]:
        """Returns the times of the incidents with the wanted label and range, by camera and goal."""
        query = "SELECT camera, goal, epoch FROM incidents WHERE epoch >= ? AND epoch < ?"
        query += " AND (?3 IS NULL OR fold(label) = fold(?3)) ORDER BY epoch"
        since = float("-inf") if wanted.since is None else wanted.since
        until = float("inf") if wanted.until is None else wanted.until
        times: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
        for camera, goal, epoch in self._rows(query, since, until, wanted.label):
            times[camera, goal].append(epoch)
        return dict(times)

    def unusual(self, since: float, until: float, most: int) -> tuple[int | None, list[Incident]]:
        """Returns how many incidents of a range were unusual, and the most unusual. Faults are left out.

        The number is None if no incident was rated.
        """
        query = (
            "SELECT seq, json_extract(CAST(body AS TEXT), '$.surprise') AS surprise FROM incidents"
            " WHERE epoch >= ? AND epoch < ? AND goal NOT IN (SELECT value FROM json_each(?))"
            " AND surprise >= ?"
        )
        values = since, until, msgspec.json.encode(list(CameraFault)).decode()
        found = list(self._rows(f"{query} ORDER BY surprise DESC, epoch", *values, UNUSUAL))
        if not found and not list(self._rows(f"{query} LIMIT 1", *values, 0)):
            return None, []
        bodies = (self._rows("SELECT body FROM incidents WHERE seq = ?", seq) for seq, _ in found[:most])
        return len(found), [msgspec.json.decode(body, type=Incident) for rows in bodies for (body,) in rows]

    def tallies(self) -> list[str]:
        """Returns the goals that are only counted, on every camera that has them."""
        plans = [each.plan for each in self.cameras() if each.plan]
        others = {goal.name for plan in plans for goal in plan.goals if goal.name not in plan.tallies}
        return sorted({name for plan in plans for name in plan.tallies} - others)

    def extents(self) -> dict[str, tuple[float, float]]:
        """Returns the first and the last moment at which each camera is on record as watching or blind."""
        both = "SELECT camera, since, until FROM watched UNION ALL SELECT camera, since, until FROM blind"
        rows = self._rows(f"SELECT camera, min(since), max(until) FROM ({both}) GROUP BY camera")
        return {camera: (since, until) for camera, since, until in rows}

    def labels(self) -> list[str]:
        return sorted(label for (label,) in self._rows("SELECT DISTINCT label FROM incidents") if label)

    def episodes(self, wanted: Filter = EVERYTHING) -> Iterator[StoredEpisode]:
        return map(stored_episode, self._select("episodes", EPISODE_COLUMNS, wanted))

    def cameras(self) -> list[CameraStatus]:
        rows = self._rows("SELECT status FROM cameras ORDER BY camera")
        return [msgspec.json.decode(status, type=CameraStatus) for (status,) in rows]

    def check(self) -> str | None:
        """Returns what is wrong with the database, if anything."""
        with explained(self._path):
            return integrity_problem(self._db)

    def funnel(self, since: float | None = None, until: float | None = None) -> Funnel:
        """Returns the counts of every minute that the range touches."""
        first = float("-inf") if since is None else since // BUCKET
        end = float("inf") if until is None else until / BUCKET
        rows = self._rows(
            "SELECT camera, goal, outcome, reason, sum(n) FROM funnel WHERE minute >= ? AND minute < ?"
            " GROUP BY camera, goal, outcome, reason",
            first,
            end,
        )
        return Funnel(
            (FunnelCell(camera, goal, 0, FunnelOutcome(outcome), why), n)
            for camera, goal, outcome, why, n in rows
        )

    def blind(self, since: float | None = None, until: float | None = None) -> list[BlindInterval]:
        rows = self._rows(
            "SELECT * FROM blind WHERE until > ? AND since < ? ORDER BY since",
            float("-inf") if since is None else since,
            float("inf") if until is None else until,
        )
        return [BlindInterval(*row) for row in rows]

    def watched(
        self, camera: str, since: float | None, until: float, run: str | None = None
    ) -> list[tuple[float, float]]:
        """Returns the spans in which the camera was watching that touch the range, earliest first."""
        query = "SELECT since, until FROM watched WHERE camera = ? AND until > ? AND since < ?"
        query += " AND coalesce(run = ?, 1) ORDER BY since"
        return list(self._rows(query, camera, float("-inf") if since is None else since, until, run))

    def sparse_interval(self, camera: str, since: float | None, until: float | None) -> float | None:
        """Returns the mean seconds between a camera's frames, if they are so rare that visits are missed."""
        # Frames are counted by the minute.
        first = float("-inf") if since is None else since - since % BUCKET
        end = float("inf") if until is None else until + -until % BUCKET
        seconds = sum(min(b, end) - max(a, first) for a, b in self.watched(camera, first, end))
        query = "SELECT sum(n) FROM funnel WHERE minute >= ? AND minute < ? AND camera = ?"
        query += " AND outcome IN ('skipped', 'dropped', 'judged') GROUP BY goal"
        frames = max((n for (n,) in self._rows(query, first / BUCKET, end / BUCKET, camera)), default=0)
        return seconds / frames if frames and seconds / frames > SPARSE else None

    def last_observed_at(self, camera: str, run: str) -> float | None:
        query = "SELECT until FROM watched WHERE camera = ? AND run = ? ORDER BY until DESC LIMIT 1"
        return next((until for (until,) in self._rows(query, camera, run)), None)

    def newest(self) -> tuple[str, tuple[int, int]]:
        """Returns this database's id, and the last `seq` that it gave to a stay and to an incident."""
        ((identity,),) = self._rows("SELECT id FROM identity")
        numbers = dict(self._rows("SELECT name, seq FROM sqlite_sequence"))
        return identity, (numbers.get("stays", 0), numbers.get("incidents", 0))

    def incidents_after(self, seq: int, limit: int) -> dict[int, tuple[Incident, str | None]]:
        """Returns later incidents by their `seq`, each with its run, or None if no camera raised it."""
        rows = self._rows(
            "SELECT seq, body, run FROM incidents WHERE seq > ? ORDER BY seq LIMIT ?", seq, limit
        )
        return {number: (msgspec.json.decode(body, type=Incident), run) for number, body, run in rows}

    def _select(self, table: str, columns: str, wanted: Filter) -> Iterator[Any]:
        tests: dict[str, object] = {
            f"fold({name}) = fold(?)": getattr(wanted, name)
            for name in ("camera", "goal", "subject", "label")
        }
        tests |= {"epoch >= ?": wanted.since, "epoch < ?": wanted.until}
        tests = {test: value for test, value in tests.items() if value is not None}
        matching = f"FROM {table} WHERE {' AND '.join(tests) or 1}"
        if wanted.last is not None:
            newest = f"SELECT rowid {matching} ORDER BY epoch DESC, rowid DESC LIMIT {wanted.last:d}"
            matching = f"FROM {table} WHERE rowid IN ({newest})"
        return self._rows(f"SELECT {columns} {matching} ORDER BY epoch, rowid", *tests.values())

    def _rows(self, query: str, *values: object) -> Iterator[Any]:
        with explained(self._path):
            # Not `yield from`, which would close the cursor of a database that may be closed by then.
            for row in self._db.execute(query, values):  # noqa: UP028
                yield row
