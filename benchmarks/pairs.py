"""Measures how often pairs of facts are classified rightly, and how often the class changes between runs.

Run `python benchmarks/pairs.py [FILE] [--config watch.yaml]`. With a config, its model is measured too:
asked once with no safeguards, and as `percept memory judge` asks it. The pairs are model-labelled.
"""

from __future__ import annotations

import argparse
import json
import random
from collections.abc import Callable
from pathlib import Path

from percept.config import load_config
from percept.judge.client import Judge
from percept.memory.conflicts import PairRuling
from percept.memory.consolidation.classifier import JudgeUnavailableError, PairClassifier
from percept.memory.consolidation.pair_rules import ComparedFact, classify_by_rules
from percept.memory.consolidation.resolution import would_act
from percept.memory.facts import FactSource

PAIRS = Path(__file__).parents[1] / "fixtures/memory/pairs.jsonl"
Labelled = tuple[ComparedFact, ComparedFact, str]


def read_pairs(path: Path) -> list[Labelled]:
    pairs = []
    for line in filter(str.strip, path.read_text(encoding="utf-8-sig").splitlines()):
        row = json.loads(line)
        first, second = (
            ComparedFact(
                f["subject"], f["predicate"], f["object"], FactSource(f["source"]), -3600 * f["hours_ago"]
            )
            for f in (row["first"], row["second"])
        )
        pairs.append((first, second, row["label"]))
    return pairs


def measure(
    name: str,
    judge: Callable[[ComparedFact, ComparedFact], PairRuling | None],
    pairs: list[Labelled],
    runs: int,
) -> None:
    """Each run swaps the order in which a pair is shown. Its times go with it, so its class is the same."""
    chance, flipped, rulings = random.Random(0), 0, []
    for first, second, label in pairs:
        turn = chance.randrange(2)
        said = [judge(*((first, second), (second, first))[(turn + run) % 2]) for run in range(runs)]
        flipped += len({ruling and ruling.relation for ruling in said}) > 1
        rulings += [(ruling, label) for ruling in said if ruling]
    right, total = sum(ruling.relation == label for ruling, label in rulings), len(pairs) * runs
    acted = [ruling.relation == label for ruling, label in rulings if would_act(ruling)]
    print(
        f"{name}: accuracy {right / total:.1%} ({right} of {total}), no answer {total - len(rulings)};"
        f" --resolve would act on {len(acted)}, {sum(acted)} rightly; flip rate {flipped / len(pairs):.1%}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, default=PAIRS)
    parser.add_argument("--config", type=Path, help="a config with a judge, whose caps apply")
    parser.add_argument("--runs", type=int, default=4)
    options = parser.parse_args()
    pairs = read_pairs(options.file)
    print(f"{len(pairs)} pairs, {options.runs} runs")
    measure("mechanical", classify_by_rules, pairs, options.runs)
    if options.config is None:
        return
    if (config := load_config(options.config).judge) is None:
        parser.error(f"{options.config} has no judge")
    bare, guarded = (PairClassifier(Judge(config), calls=10**6) for _ in range(2))

    def once(one: ComparedFact, other: ComparedFact) -> PairRuling | None:
        try:
            return bare.ask(one, other)
        except JudgeUnavailableError:
            return None

    for name, classifier, ask in ("with safeguards", guarded, guarded.classify), ("asked once", bare, once):
        measure(f"{config.model}, {name}", ask, pairs, options.runs)
        reason = classifier.fallback_reason
        print(f"  {classifier.calls_made} calls" + (f"; set aside: {reason}" if reason else ""))


if __name__ == "__main__":
    main()
