"""Makes up sites on which to test the experiment. Searches follow how an episode was made, not its score."""

from __future__ import annotations

from collections.abc import Iterator
from random import Random

from evidence.item_files import footprint
from percept.memory.novelty import EpisodeFeatures
from percept.memory.predicates import DAY
from percept.memory.search.read_log import Caller, query_hash
from replay.retention.results import Simulation
from replay.retention.site_history import NEEDED_DAYS, WINDOW_DAYS, LoggedRecall, SiteEpisode, SiteHistory

START = 1_767_225_600.0
"""This is 2026-01-01, in UTC."""
_CAMERAS = "gate", "yard"
_ROUTINE = ("car", "drive", 15), ("person", "drive", 5), ("person", "door", 45), ("bicycle", "path", 5)
"""The routine episodes, as label, zone and usual length. Each is mostly followed by the next."""
_ODD_LABELS = "fox", "dog", "truck", "horse", "bus", "cat", "deer", "motorcycle"
_ODD_SHARE, _INCIDENT_SHARE, _CAP_SHARE = 0.05, 0.05, 0.18
_SEARCH_CHANCE = {
    Simulation.SURPRISE_MATTERS: (0.03, 0.7),
    Simulation.UNRELATED: (0.05, 0.05),
    Simulation.ROUTINE_MATTERS: (0.12, 0.0),
}
"""The chance that a routine episode is looked for, and that an odd one is."""
_PROBE = query_hash("is anything recorded")


def simulate(kind: Simulation, seed: int) -> SiteHistory:
    """Returns a history that is just long enough for one window."""
    random = Random(seed)
    episodes: list[SiteEpisode] = []
    recalls = [LoggedRecall(START - 3600, Caller.CLI, _PROBE, ())]
    for day in range(NEEDED_DAYS):
        interest = random.uniform(0.5, 1.5)
        for camera in _CAMERAS:
            made = list(_day(random, camera, day))
            for at, (episode, odd) in enumerate(made):
                # Some days and all incidents draw more searches, and some searches return a run of episodes.
                wanted = random.random() < _SEARCH_CHANCE[kind][odd] * interest * (
                    2 if episode.incident else 1
                )
                run = [each for each, _ in made[at : at + random.choice((1, 1, 1, 3))]]
                recalls += _searches(random, run, random.randint(2, 3) if wanted else random.random() < 0.05)
            episodes += [episode for episode, _ in made]
        latest = tuple(episode.id for episode in random.sample(episodes[-50:], 3))
        recalls.append(LoggedRecall(START + (day + 1) * DAY - 1, Caller.CLI, _PROBE, latest))
    now = START + NEEDED_DAYS * DAY
    cap = _CAP_SHARE * sum(episode.size for episode in episodes) * WINDOW_DAYS / NEEDED_DAYS
    return SiteHistory(
        episodes, sorted(each for each in recalls if each.at < now), now, int(cap), {_PROBE: "probe"}
    )


def _day(random: Random, camera: str, day: int) -> Iterator[tuple[SiteEpisode, bool]]:
    """Yields one camera's episodes of a day, each with whether it was made odd."""
    oddities = [random.random() < _ODD_SHARE for _ in range(random.randint(50, 70))]
    step = 0
    for number, (hour, odd) in enumerate(
        sorted((random.uniform(0, 23.5) if odd else random.uniform(7, 19), odd) for odd in oddities)
    ):
        step = step + 1 if random.random() < 0.85 else random.randrange(len(_ROUTINE))
        label, zone, usual = _ROUTINE[step % len(_ROUTINE)]
        length = usual * random.lognormvariate(0, 0.3)
        if odd:
            label = random.choice(_ODD_LABELS) if random.random() < 0.6 else label
            zone = random.choice(("fence", "shed", zone))
            length *= random.choice((1, 5, 20))
        size, fired = footprint(random.randint(40_000, 120_000)), random.random() < _INCIDENT_SHARE
        began, features = START + day * DAY + hour * 3600, EpisodeFeatures(label, zone, int(hour), length)
        yield SiteEpisode(f"ep_{camera}_{day}_{number}", camera, began, features, fired, size), odd


def _searches(random: Random, run: list[SiteEpisode], count: int) -> Iterator[LoggedRecall]:
    for _ in range(count):
        at = run[-1].written + random.expovariate(1 / (3 * DAY))
        query = query_hash(f"question {int(400 * random.random() ** 2)}")
        yield LoggedRecall(at, random.choice(list(Caller)), query, tuple(episode.id for episode in run))
