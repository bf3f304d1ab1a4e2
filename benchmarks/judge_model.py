"""How often a real vision model is right about six-visitors.mp4, asked as Percept asks it.

Start `scripts/judge-server`, or give another server's `--url` and `--model`, then run
`python benchmarks/judge_model.py`. A key is read from `JUDGE_KEY`. The frames are model-labelled.
"""

from __future__ import annotations

import argparse
import os
import statistics
import time
from collections import Counter
from pathlib import Path

import av

from percept.config.judge import JudgeConfig
from percept.judge.client import Judge

SHARED = Path(os.environ.get("PERCEPT_SHARED", Path(__file__).parents[2] / "shared"))
QUESTION = "Is someone standing at the table?"
LABELS = {
    **dict.fromkeys((10, 16, 27, 40, 55, 65, 79, 83, 98, 112, 128, 132), "yes"),
    **dict.fromkeys((2, 21, 46, 49, 71, 74, 89, 91, 122, 138), "no"),
}
"""By second: two frames of each visit, and the empty room around them."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8011/v1")
    parser.add_argument("--model", default="smolvlm")
    options = parser.parse_args()
    keys = vars(options) | {"api_key": os.environ.get("JUDGE_KEY"), "timeout": "5m"}
    judge = Judge(JudgeConfig.model_validate(keys))
    outcomes, waits, left = Counter[tuple[str, str]](), [], sorted(LABELS)
    with av.open(SHARED / "data/clips/six-visitors.mp4") as clip:
        for frame in clip.decode(video=0):
            if not left or frame.time < left[0]:
                continue
            second, began = left.pop(0), time.monotonic()
            (reply,) = judge.ask(frame.to_ndarray(format="bgr24"), [QUESTION]).replies
            waits.append(time.monotonic() - began)
            outcomes[LABELS[second], reply.doubt or reply.answer] += 1
            print(
                f"{second:4} s  is {LABELS[second]:3}  {reply.answer} {reply.confidence:.2f}  {reply.text!r}"
            )
    for (truth, said), count in sorted(outcomes.items()):
        print(f"is {truth}, said {said}: {count}")
    right = outcomes["yes", "yes"] + outcomes["no", "no"]
    print(f"{right} of {len(LABELS)} right, median {statistics.median(waits):.1f} s a call, {judge.usage}")


if __name__ == "__main__":
    main()
