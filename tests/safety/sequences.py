"""Shares the number of random sequences, SEQUENCES, among the model tests, in shards that can run side by side."""

import os

from hypothesis import HealthCheck, settings

SEQUENCES = int(os.environ.get("SEQUENCES", "150"))
_SHARD = 100


def shards(share):
    """Ranges of seeds that together make up this share of all sequences."""
    count = max(round(SEQUENCES * share), 1)
    return [range(first, min(first + _SHARD, count)) for first in range(0, count, _SHARD)]


def shard_name(seeds):
    return f"{seeds[0]}-{seeds[-1]}"


def examples(count, **more):
    """Hypothesis settings for exactly this many examples, the same on every run."""
    quiet = {"deadline": None, "suppress_health_check": list(HealthCheck), "report_multiple_bugs": False}
    return settings(max_examples=count, database=None, **quiet, **more)
