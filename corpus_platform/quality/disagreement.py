"""What reviewers' labels say of the verdicts."""

from collections import Counter
from typing import Any

import numpy as np

from corpus_platform.quality.labels import Label, in_force
from corpus_platform.quality.metrics import rate_with_interval


def error_rates(labels: list[Label], passes: dict[str, bool]) -> dict[str, Any]:
    """How often reviewers disagree with the verdicts, with each stratum at its true weight."""
    reviewed = [label for label in in_force(labels).values() if label.by == "reviewer"]
    drawn = [label for label in reviewed if label.stratum_size and label.id in passes]
    counts = Counter(label.stratum for label in drawn)
    weights = np.array([(label.stratum_size or 0) / counts[label.stratum] for label in drawn])
    is_kept = np.array([passes[label.id] for label in drawn], bool)
    is_wrong = is_kept != np.array([label.label == "good" for label in drawn], bool)

    def rate(chosen: Any) -> dict[str, Any] | None:
        if not chosen.any():
            return None
        found, low, high = rate_with_interval(is_wrong[chosen], weights[chosen])
        interval = [round(low, 4), round(high, 4)]
        return {"labels": int(chosen.sum()), "rate": round(found, 4), "interval": interval}

    return {
        "labels": len(reviewed),
        "unmatched": sum(label.id not in passes for label in reviewed),
        "errors": rate(np.ones(len(drawn), bool)),
        "bad_among_kept": rate(is_kept),
        "good_among_dropped": rate(~is_kept),
    }
