"""How often the experiment says `kept` on simulated sites: python benchmarks/retention.py [SITES]"""

import sys
from collections import Counter

from replay.retention.experiment import run_experiment
from replay.retention.results import RetentionVerdict, Simulation
from replay.retention.simulation import simulate

MOST_BY_CHANCE = 0.05


def share_kept(kind: Simulation, sites: int) -> float:
    reports = [run_experiment(simulate(kind, seed), seed=seed) for seed in range(1, sites + 1)]
    verdicts = Counter(report.verdict for report in reports)
    by_interval = sum(1 for report in reports if report.results and report.results.kept_recalled.low > 0)
    counts = ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in RetentionVerdict)
    print(f"{kind}, {sites} sites: {counts}. The interval alone would pass {by_interval}.", flush=True)
    return verdicts[RetentionVerdict.KEPT] / sites


if __name__ == "__main__":
    sites = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    by_chance = share_kept(Simulation.UNRELATED, sites)
    for kind in (Simulation.SURPRISE_MATTERS, Simulation.ROUTINE_MATTERS):
        share_kept(kind, max(sites // 5, 1))
    sys.exit(by_chance > MOST_BY_CHANCE)
