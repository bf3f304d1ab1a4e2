"""Scores files of questions on the two scripted sites of the shared data's `bench/questions.py`.

python benchmarks/questions.py FILE... [--keep DIR] [--judge URL MODEL]

It uses that script's sites and grader, but watches each site once and asks in one process. With `--judge`,
the grammar is left out and a language model on an OpenAI-style server reads every question.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

from percept.memory.memory import Memory
from percept.memory.query import QueryAnswer, answer
from percept.store.history import History
from percept.store.state import State

SHARED = Path(os.environ.get("PERCEPT_SHARED", Path(__file__).parents[2] / "shared"))


def load_bench(shared: Path = SHARED) -> ModuleType:
    """Imports the script that has the sites and the grader."""
    spec = importlib.util.spec_from_file_location("question_sites", shared / "bench" / "questions.py")
    assert spec and spec.loader
    spec.loader.exec_module(bench := importlib.util.module_from_spec(spec))
    return bench


def opened(folder: Path) -> Memory:
    """Opens a site's memory, with the clock at the end of its watch."""
    with History(state := State.at(folder)) as history:
        end = max(each.origin + each.t for each in history.cameras())
    return Memory(state, clock=lambda: end)


def graded(
    bench: ModuleType, file: Path, memory_of: Callable[[str], Memory]
) -> Iterator[tuple[str, str, QueryAnswer]]:
    """Yields `right`, `wrong` or `declined` for each question, with the question and its answer."""
    for row in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
        question = row["ask"].format(day=bench.FIRST.strftime("%A"))
        found = answer(memory_of(row["site"]), question)
        yield bench.grade(row, found.to_json()), question, found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument(
        "--keep", type=Path, help="A folder for the watched sites, which serves that day's runs."
    )
    parser.add_argument("--judge", nargs=2, metavar=("URL", "MODEL"))
    options, bench = parser.parse_args(), load_bench()
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.mkdir(parents=True, exist_ok=True)
        memories = {}
        for site in bench.SITES:
            if not (folder / site).exists():
                bench.watch(folder, site)
            config = json.loads((file := folder / f"{site}.yaml").read_text())
            config.pop("judge", None)
            if options.judge:
                config["judge"] = {"url": options.judge[0], "model": options.judge[1], "timeout": 120}
            file.write_text(json.dumps(config))
            memories[site] = stack.enter_context(opened(folder / site))
        if options.judge:
            stack.enter_context(patch("percept.memory.query.english.meanings_of", return_value=[]))
        for file in options.files:
            tally = Counter[str]()
            for grade, question, found in graded(bench, file, memories.__getitem__):
                tally[grade] += 1
                if grade != "right":
                    print(f"{grade:9}{question}  ->  {found.reading}: {found.text[:160]}", flush=True)
            scores = " ".join(f"{name}={tally[name]}" for name in ("right", "wrong", "declined"))
            print(f"{file.name}: {scores} of {tally.total()}")


if __name__ == "__main__":
    main()
