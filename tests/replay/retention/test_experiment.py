import dataclasses
import json
import sqlite3
import time
from contextlib import closing
from random import Random
from xml.etree import ElementTree

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats

from evidence import Artifact, EvidenceStore, handle_for, sqlite
from percept.common.errors import InputError
from percept.common.units import parse_size
from percept.memory.memory import Memory, json_text
from percept.memory.novelty import EpisodeFeatures
from percept.memory.search.read_log import Caller
from percept.store.database import open_for_writing
from percept.store.state import State
from replay.retention.connectedness import phi
from replay.retention.experiment import decide_verdict, run_experiment
from replay.retention.hints import read_hints
from replay.retention.results import RetentionVerdict, Simulation, ValidityGuard
from replay.retention.significance import permutation_p, welch
from replay.retention.simulation import START, simulate
from replay.retention.site_history import LoggedRecall, recalled_later
from replay.retention.trials import EvidenceWrite, survivors
from tests.support import percept

DAY = 86_400


@pytest.fixture(scope="module")
def site():
    return simulate(Simulation.SURPRISE_MATTERS, 0)


@pytest.fixture(scope="module")
def report(site):
    return run_experiment(site)


@pytest.mark.parametrize("kind", Simulation)
def test_each_simulation_passes_the_guards_and_only_the_first_is_kept(kind, tmp_path):
    done = percept(
        "experiment", "retention", "--simulate", kind, "--json", "--state", tmp_path / "state", cwd=tmp_path
    )
    found = json.loads(done.stdout)
    assert [check["guard"] for check in found["guards"] if check["passed"]] == list(ValidityGuard)
    assert (found["verdict"] == "kept") == (kind is Simulation.SURPRISE_MATTERS)
    assert ElementTree.parse(found["plot"]).getroot().tag.endswith("svg")
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("weighed", [False, True])
@pytest.mark.parametrize("fired", [0.1, 0.6])
def test_an_arm_evicts_as_the_real_store_does(tmp_path, weighed, fired):
    random, cap, now = Random(3), 30 * 4096, [0.0]
    writes = [
        EvidenceWrite(
            random.random() < fired, random.choice([0.5, 0.5, 0.8, 1.5]), number, 4096 * random.randint(1, 3)
        )
        for number in range(70)
    ]
    with EvidenceStore(tmp_path, max_size=cap, weighed=weighed, clock=lambda: now[0]) as store:
        for write in writes:
            now[0] += 1
            store.put(f"ep_{write.number}", "frame", bytes(write.size), "image/jpeg", incident=write.incident)
            store.set_importance(f"ep_{write.number}", write.importance)
        left = [at for at in range(70) if isinstance(store.get(handle_for(f"ep_{at}", "frame")), Artifact)]
    assert survivors([write if weighed else write._replace(importance=0.5) for write in writes], cap) == left


def test_a_label_needs_two_different_queries_within_14_days(site):
    episodes = site.episodes[:3]
    asked = [(0, 1, "a"), (0, 13.9, "b"), (1, 1, "a"), (1, 2, "a"), (2, 1, "a"), (2, 14.1, "b")]
    recalls = [
        LoggedRecall(episodes[at].began + days * DAY, Caller.CLI, query, (episodes[at].id,))
        for at, days, query in asked
    ]
    assert recalled_later(episodes, recalls) == {episodes[0].id}


def test_other_recalls_change_the_labels_and_not_what_the_arms_keep(site, report):
    other = run_experiment(site, without_callers=[Caller.AGENT])
    assert other.labels_sha256 != report.labels_sha256
    assert other.results.phi.surprise_by_seed[:10] == report.results.phi.surprise_by_seed
    assert other.results.forgot.uniform_by_seed[:10] == report.results.forgot.uniform_by_seed


def test_episodes_that_no_search_could_return_are_not_scored(site, report):
    episodes = [episode._replace(findable=episode.camera == "gate") for episode in site.episodes]
    window = run_experiment(dataclasses.replace(site, episodes=episodes)).window
    assert 0 < window.unrecallable == report.window.scored - window.scored


def test_the_window_slides_by_weeks_until_enough_was_recalled(site):
    early = LoggedRecall(START - 14 * DAY - 1, Caller.CLI, "a", ())
    late = [recall for recall in site.recalls if recall.at > START + 33 * DAY]
    assert run_experiment(dataclasses.replace(site, recalls=[early, *late])).failed_guards == [
        ValidityGuard.ENOUGH_RECALLED
    ]
    young = {episode.id for episode in site.episodes if episode.began > START + 24 * DAY}
    recalls = [recall for recall in site.recalls if young.issuperset(recall.episodes)]
    assert run_experiment(dataclasses.replace(site, recalls=[early, *recalls])).window.weeks_slid == 2


def test_too_large_a_cap_is_void_and_the_suggested_one_is_not(site):
    void = run_experiment(site, cap=10**10)
    assert (void.verdict, void.failed_guards) == (RetentionVerdict.VOID, [ValidityGuard.FORGOT_ENOUGH])
    assert (
        run_experiment(site, cap=parse_size(void.reason.split("--cap ")[1])).verdict is RetentionVerdict.KEPT
    )


def test_a_site_where_nothing_varies_is_void(site):
    episodes = [
        episode._replace(features=EpisodeFeatures("car", "gate", 9, 4.0)) for episode in site.episodes
    ]
    void = run_experiment(dataclasses.replace(site, episodes=episodes))
    assert (void.verdict, void.failed_guards) == (
        RetentionVerdict.VOID,
        [ValidityGuard.BEATS_BASELINES, ValidityGuard.NOT_COLLAPSED],
    )


def test_a_shared_encoder_is_flagged_and_undecided_at_20_seeds(site):
    flagged = run_experiment(dataclasses.replace(site, shared_encoder=True))
    assert (flagged.verdict, flagged.shared_encoder, flagged.results.seeds) == ("declined_for_now", True, 20)


@pytest.mark.parametrize(
    ("measure", "changes", "verdict"),
    [
        ("kept_recalled", {"high": -0.01}, "declined"),
        ("kept_recalled", {"low": 0.0}, "declined_for_now"),
        ("precision", {"difference": -0.01}, "declined"),
        ("precision", {"difference": 0.0}, "declined_for_now"),
        ("phi", {"low": -0.021}, "declined_for_now"),
        ("phi", {"low": -0.019}, "kept"),
    ],
)
def test_the_rule(report, measure, changes, verdict):
    results = replace(report.results, **{measure: replace(getattr(report.results, measure), **changes)})
    assert decide_verdict(results, False)[0] == verdict
    assert decide_verdict(replace(results, permutation_p=0.01), False)[0] != "kept"


@pytest.mark.parametrize("spread", [0.01, 1, 30])
def test_the_interval_is_welchs_for_surprise_less_uniform(spread):
    random = np.random.default_rng(0)
    uniform, surprise = random.normal(0, 1, 10).tolist(), random.normal(1, spread, 10).tolist()
    ours, theirs = welch(uniform, surprise), stats.ttest_ind(surprise, uniform, equal_var=False)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()), abs=1e-5)


@pytest.mark.filterwarnings("error")
def test_arms_that_do_not_vary_still_get_an_interval():
    both, one = welch([0.25] * 10, [0.75] * 10), welch([0.25] * 10, [0.7, 0.8] * 5)
    assert (both.low, both.high) == (0.5, 0.5)
    assert 0.4 < one.low < 0.5 < one.high < 0.6


def test_a_gain_that_a_group_or_one_lucky_run_explains_is_not_significant():
    random, run = np.random.default_rng(0), np.arange(60) < 20
    assert permutation_p(run, run.astype(int), run.tolist(), random) == 1
    assert permutation_p(run, run.astype(int), [0] * 60, random) == pytest.approx(1 / 60, abs=0.005)
    scattered = random.random(600) < 0.1
    assert permutation_p(scattered, scattered.astype(int), (np.arange(600) // 60).tolist(), random) < 0.001


def test_phi_is_zero_for_islands_and_higher_where_clusters_touch():
    random, centres = np.random.default_rng(0), np.eye(8)
    tight, loose = (np.repeat(centres, 20, axis=0) + random.normal(0, blur, (160, 8)) for blur in (0.01, 0.5))
    assert phi(tight, centres, random) == 0
    assert phi(loose, centres, random) > 0.2


def test_the_hint_table_is_read_as_people_save_it(tmp_path):
    path = tmp_path / "hints.csv"
    path.write_text("Hash;Tag\r\n\r\n9F86D081884C; “Probe” # mine\r\n", encoding="utf-16")
    assert read_hints(path) == {"9f86d081884c": "probe"}
    path.write_text("9f86d081884c probe\nwho came probe\n")
    with pytest.raises(InputError, match=r"hints\.csv:2"):
        read_hints(path)


def test_a_state_without_history_is_void_and_stays_unmade(tmp_path):
    done = percept("experiment", "retention", "--state", tmp_path / "state", cwd=tmp_path)
    assert "void (enough_history: no search or lookup is logged" in done.stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "words",
    [
        ("--cap", "0"),
        ("--cap", "big"),
        ("--exclude-camera", "roof"),
        ("--exclude-caller", "me"),
        ("--out", "a.svg"),
    ],
)
def test_a_wrong_call_is_refused(tmp_path, words):
    assert not percept("experiment", "retention", "--state", tmp_path, *words, status=2, cwd=tmp_path).stdout


def contents(folder):
    found = {}
    for path in folder.rglob("*"):
        if path.suffix == ".db":
            with closing(sqlite3.connect(path)) as db:
                found[path] = list(db.iterdump())
        elif path.is_file() and not path.name.endswith(("-wal", "-shm")):
            found[path] = path.read_bytes()
    return found


def test_a_real_state_gets_a_verdict_and_no_other_change(site, report, tmp_path, monkeypatch):
    monkeypatch.setenv("TZ", "UTC")
    state, shift = State.at(tmp_path / "state"), (time.time() - site.now) // DAY * DAY
    with Memory(state) as memory, memory.writing() as db:
        db.executemany(
            "INSERT INTO reads VALUES (NULL, ?, ?, ?, '[]', '[]', ?, 0, NULL)",
            [(at + shift, caller, query, json_text(names)) for at, caller, query, names in site.recalls],
        )
    with closing(open_for_writing(state.database)) as db, sqlite.transaction(db):
        db.executemany(
            "INSERT INTO episodes (id, camera, goal, subject, value, t, epoch, duration, ending, "
            "incident, label, zone) VALUES (?, ?, 'any', 'someone', 'yes', 0, ?, ?, 'completed', ?, ?, ?)",
            [
                (name, camera, began + shift, what.length, "inc_1" if fired else None, what.label, what.zone)
                for name, camera, began, what, fired, *_ in site.episodes
            ],
        )
    with EvidenceStore(state.evidence, max_size=site.cap) as store:
        store.put(site.episodes[0].id, "frame", bytes(80_000), "image/jpeg", incident=False)
    before = contents(state.folder)
    found = json.loads(
        percept("experiment", "retention", "--state", state.folder, "--json", cwd=tmp_path).stdout
    )
    assert (found["verdict"], found["labels_sha256"]) == ("kept", report.labels_sha256)
    assert (found["cap"], found["sizes_guessed"]) == (site.cap // 3, len(site.episodes) - 1)
    after = contents(state.folder)
    kept = json.loads(after.pop(state.folder / "experiments" / "retention.json"))
    assert (kept["format"], kept["verdict"], kept["labels_sha256"]) == (1, "kept", report.labels_sha256)
    assert after == before
