"""Replays and exports traces, scores them against labels, runs experiments, and renders the demo."""
