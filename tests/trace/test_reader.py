"""Reading traces that are whole, cut short or damaged."""

import zlib

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import percept
from percept.common.errors import PerceptError
from percept.core.inputs import Blind, BlindCause, Detection, Dropped, DropReason, Observation, Skipped
from percept.trace import Trace, TraceChunk, TracedSource, TraceError, entries, play, reader
from tests.support import actor, write_watch

TIMES = st.floats(0, 1e10)
DETECTIONS = st.builds(Detection, st.text(), st.floats(0, 1), st.tuples(*[st.floats(0, 1)] * 4))
INPUTS = st.one_of(
    st.builds(Observation, TIMES, st.lists(DETECTIONS, max_size=3).map(tuple)),
    st.builds(Skipped, TIMES),
    st.builds(Dropped, TIMES, st.sampled_from(DropReason)),
    st.builds(Blind, TIMES, st.sampled_from(BlindCause)),
)
CHUNKS = st.builds(
    TraceChunk,
    st.text(),
    st.text(),
    TIMES,
    st.just(TracedSource("a", "", False)),
    st.just(()),
    st.lists(INPUTS),
    st.just([]),
)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trace")
    config = write_watch(folder, [actor((t, 0.1), (t + 4, 0.9)) for t in (0, 5)], 10)
    list(percept.watch(config, state=folder, record=folder / "run.trace"))
    return (folder / "run.trace").read_bytes()


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    file = tmp_path_factory.mktemp("scratch") / "some.trace"

    def open_bytes(data):
        file.write_bytes(data)
        return Trace(file)

    return open_bytes


def raw_entry(body):
    return entries.FRAME.pack(0x92, 0xCE, entries.length_check(len(body)), 0xC6, len(body)) + body


@given(st.lists(CHUNKS, max_size=4), st.data())
def test_what_is_written_is_read_up_to_any_cut(opened, chunks, data):
    frames = [entries.framed(chunk) for chunk in chunks]
    whole = b"".join(frames)
    cut = data.draw(st.integers(0, len(whole)))
    ends = [len(b"".join(frames[: i + 1])) for i in range(len(frames))]
    trace = opened(entries.HEADER + whole[:cut])
    assert list(trace) == chunks[: sum(end <= cut for end in ends)]
    assert len(trace.warnings) == (cut not in (0, *ends))


@given(st.data())
def test_any_changed_byte_is_noticed(opened, recorded, data):
    place = data.draw(st.integers(0, len(recorded) - 1))
    changed = bytearray(recorded)
    changed[place] ^= data.draw(st.integers(1, 255))
    try:
        found = list(opened(changed))
    except TraceError:
        return
    assert found == list(opened(recorded))  # Deflate leaves a few bits unused.


@settings(max_examples=300)
@given(st.data())
def test_an_entry_with_a_valid_checksum_and_wrong_content_plays_or_is_refused(opened, recorded, data):
    chunk = next(iter(opened(recorded)))
    plain = bytearray(msgspec.msgpack.encode(chunk))
    for _ in range(data.draw(st.integers(1, 3))):
        plain[data.draw(st.integers(0, len(plain) - 1))] = data.draw(st.integers(0, 255))
    try:
        played = list(play(opened(entries.HEADER + raw_entry(zlib.compress(plain))).chunks()))
    except PerceptError as error:
        assert "trace" in str(error) or "newer" in str(error) or "format" in str(error)
    else:
        assert len(played) <= len(chunk.inputs)


def test_zeros_at_the_end_are_a_cut_and_in_the_middle_damage(opened, recorded):
    trace = opened(recorded + bytes(5000))
    assert list(trace)
    assert "cut short" in trace.warnings[0]
    with pytest.raises(TraceError, match="damaged"):
        list(opened(recorded + bytes(5000) + b"x"))


@pytest.mark.parametrize(
    ("data", "message"),
    [(b"", "empty"), (b"hello", "not a trace"), (entries.HEADER_START + b"\x03", "newer Percept")],
)
def test_other_files_are_refused_at_once(opened, data, message):
    with pytest.raises(TraceError, match=message):
        opened(data)


@pytest.mark.parametrize("body", [bytes(range(1, 250)) * 10, zlib.compress(bytes(100_000))])
def test_an_entry_past_the_limit_is_refused_packed_or_unpacked(opened, body, monkeypatch):
    monkeypatch.setattr(reader, "MAX_ENTRY", 1000)
    with pytest.raises(TraceError, match="larger than the limit"):
        list(opened(entries.HEADER + raw_entry(body)))
