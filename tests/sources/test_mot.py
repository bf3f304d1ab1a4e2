import pytest

from percept.common.errors import InputError
from percept.core.inputs import Detection
from percept.sources import open_source

INI = "[Sequence]\nframeRate=10\nseqLength=5\nimWidth=200\nimHeight=100\n"
ROWS = "3,-1,20,10,40,50,0.5,-1,-1,-1\n1,-1,0,0,10,10,0.25\n1,-1,-20,0,50,900,1\n"


@pytest.fixture
def sequence(tmp_path):
    def write(rows=ROWS, ini=INI, encoding="utf-8"):
        (tmp_path / "det").mkdir(exist_ok=True)
        (tmp_path / "det" / "det.txt").write_bytes(rows.encode(encoding))
        (tmp_path / "seqinfo.ini").write_bytes(ini.encode(encoding))
        return tmp_path

    return write


def test_every_frame_is_an_observation(sequence):
    observations = [item.observation for item in open_source(sequence())]
    assert [(observation.t, len(observation.detections)) for observation in observations] == [
        (0, 2),
        (0.1, 0),
        (0.2, 1),
        (0.3, 0),
        (0.4, 0),
    ]
    assert (observations[2].detections, observations[2].aspect) == (
        (Detection("person", 0.5, (0.1, 0.1, 0.3, 0.6)),),
        2,
    )
    assert [item.index for item in open_source(sequence(), fps=6)] == [0, 2, 4]


@pytest.mark.parametrize(
    "changes",
    [
        {"encoding": "utf-16"},
        {"rows": "\r\n".join(reversed(ROWS.splitlines()))},
        {"rows": "frame,id,x,y,w,h,score\n" + ROWS},
        {"rows": ROWS.replace(",", " ")},
        {"rows": ROWS.replace(",", ";").replace(".", ",")},
        {"ini": INI.upper().replace("=", " = ").replace("\n", " ; note\r\n")},
    ],
)
def test_how_it_was_saved_changes_nothing(sequence, changes):
    clean, other = open_source(sequence()), open_source(sequence(**changes))
    assert (list(other), other.info) == (list(clean), clean.info)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rows": ROWS + "0,-1,1,1,1,1,1"}, "det.txt:4: frame 0"),
        ({"rows": ROWS + "6,-1,1,1,1,1,1"}, "det.txt:4: frame 6"),
        ({"rows": ROWS + "2,-1,1,1,1,1,30"}, "det.txt:4: the score 30"),
        ({"rows": ROWS + "2,-1,1,1,-1,1,1"}, "det.txt:4: .* negative"),
        ({"rows": ROWS + "2,-1,1,nan,1,1,1"}, "det.txt:4: .* not a finite"),
        ({"rows": ROWS + "2,-1,1000,1,1,1,1"}, "det.txt:4: .* far outside"),
        ({"rows": ROWS + "2,-1,1,x,1,1,1"}, "det.txt:4: 'x' is not a number"),
        ({"rows": ROWS + "2,-1,1"}, "det.txt:4: expected 7 columns"),
        ({"rows": "2,-1,1,1,1,1,1\n" * 1001}, "det.txt:1001: more than 1000"),
        ({"rows": ""}, "det.txt: the file is empty"),
        ({"ini": INI.replace("Rate=10", "Rate=0")}, "seqinfo.ini:2: frameRate must be"),
        ({"ini": INI.replace("imWidth", "width")}, "imWidth is missing"),
        ({"ini": INI + "frameRate=5"}, "seqinfo.ini:6: frameRate is given twice"),
    ],
)
def test_mistakes_are_named(sequence, changes, message):
    with pytest.raises(InputError, match=message):
        open_source(sequence(**changes))


def test_real_sequences_lose_no_row(shared):
    folder = shared / "data" / "mot" / "MOT17-09-YOLOX"
    rows = len((folder / "det" / "det.txt").read_text().split())
    assert sum(len(item.observation.detections) for item in open_source(folder)) == rows
