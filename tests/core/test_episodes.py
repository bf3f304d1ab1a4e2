from percept.core.episodes import EndReason, EpisodeEnded, EpisodeLog


def endings(log):
    return [change.episode.ending for change in log.drain() if isinstance(change, EpisodeEnded)]


def test_repeats_extend_an_episode_and_add_no_rows():
    log = EpisodeLog()
    assert len({log.hold("open", "gate", t).id for t in range(1000)}) == 1
    assert len(log.drain()) == 1
    assert log.how_long("open", "gate") == 999


def test_it_answers_the_three_questions():
    log = EpisodeLog()
    assert (log.ongoing("in", "a"), log.how_long("in", "a"), log.how_long_since("in", "a", 0)) == (None,) * 3
    log.hold("in", "a", 10)
    log.hold("in", "a", 14)
    assert log.ongoing("in", "a")
    log.end("in", "a", 16, EndReason.SUBJECT_GONE)
    assert not log.ongoing("in", "a")
    assert (log.how_long("in", "a"), log.how_long_since("in", "a", 20)) == (4, 6)


def test_each_refusal_to_continue_has_its_reason():
    log = EpisodeLog()
    span = log.hold("lid", "bin", 0, "open")
    assert span.refusal("bin", "open", 2) is None
    assert span.refusal("box", "open", 2) is EndReason.OTHER_SUBJECT
    assert span.refusal("bin", "shut", 2) is EndReason.CONTRADICTED
    log.lapse("lid", "bin", 1, gap=2)
    log.lapse("lid", "bin", 2.5, gap=2)
    assert span.refusal("bin", "open", 1) is EndReason.GAP_EXCEEDED
    log.end("lid", "bin", 3, EndReason.SUBJECT_GONE)
    assert span.refusal("bin", "open", 2) is EndReason.CLOSED
    again = log.hold("lid", "bin", 4, "open")
    log.end("lid", "bin", 5, EndReason.RETRACTED)
    assert again.refusal("bin", "open", 2) is EndReason.RETRACTED


def test_a_lapse_within_the_gap_continues_and_a_longer_one_ends():
    log = EpisodeLog()
    first = log.hold("in", "a", 0).id
    assert not log.lapse("in", "a", 1, gap=2)
    assert not log.lapse("in", "a", 2.9, gap=2)
    assert log.hold("in", "a", 3).id == first
    assert not log.lapse("in", "a", 4, gap=2)
    assert log.lapse("in", "a", 6, gap=2).id == first
    assert log.hold("in", "a", 7).id != first
    assert endings(log) == [EndReason.GAP_EXCEEDED]


def test_a_contradicting_value_starts_a_new_episode():
    log = EpisodeLog()
    assert log.hold("lid", "bin", 0, "open").id != log.hold("lid", "bin", 1, "shut").id
    assert endings(log) == [EndReason.CONTRADICTED]


def test_it_is_bounded():
    log = EpisodeLog(max_open=3, max_closed=2)
    for t in range(10):
        log.hold("in", str(t), t)
    assert endings(log) == [EndReason.EVICTED] * 7
    assert [span.subject for span in log.snapshot().spans] == ["5", "6", "7", "8", "9"]
