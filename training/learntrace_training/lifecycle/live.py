"""How each model has done in service, from the stored predictions. It needs no extra."""

from typing import NamedTuple

import numpy as np

from learntrace.store import scans
from learntrace.store.database import Database
from learntrace.store.transaction import Mode

# The database pools predictions to the nearest thousandth, so few rows leave it.
POOLS = 1000
CALIBRATION_BINS = 10


class LiveMetrics(NamedTuple):
    responses: int = 0
    auc: float | None = None  # None until there are both right and wrong answers
    ece: float | None = None


def live_metrics(database: Database, tenant: str) -> dict[str, LiveMetrics]:
    """By model id. Only responses that came live and in order count, as they are now graded."""
    pools: dict[str, list[list[float]]] = {}
    with database.transaction(Mode.SCAN) as transaction:
        for row in scans.pool_live_predictions(transaction, tenant, POOLS):
            numbers = row.pool, row.responses, row.right, row.excess
            pools.setdefault(row.model_id, []).append([float(number) for number in numbers])
    return {model_id: _of_pools(rows) for model_id, rows in pools.items()}


def _of_pools(rows: list[list[float]]) -> LiveMetrics:
    pool, count, right, excess = np.array(sorted(rows)).T
    wrong = count - right
    pairs = right.sum() * wrong.sum()
    auc = float(right @ (wrong.cumsum() - wrong / 2) / pairs) if pairs else None
    bins = np.minimum(pool * CALIBRATION_BINS // POOLS, CALIBRATION_BINS - 1).astype(np.int64)
    ece = float(np.abs(np.bincount(bins, excess)).sum() / count.sum())
    return LiveMetrics(int(count.sum()), auc, ece)
