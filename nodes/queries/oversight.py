"""Live accuracy's counts, and the latest alerts and drift."""

from typing import Any

from nodes.queries import Stores, query


@query
def score_counts(stores: Stores, since: float, step: int) -> dict[str, list[Any]]:
    """Scored windows: by true and predicted class, by sensor, and by each `step` seconds since then."""
    read = stores.learning.execute
    by_class = "SELECT truth, predicted, sum(count) FROM scores GROUP BY 1, 2 HAVING sum(count) > 0"
    by_sensor = """SELECT sensor, sum(count), sum(count * (truth = predicted)) FROM scores
                   WHERE sensor != '' GROUP BY 1 HAVING sum(count) > 0"""
    by_time = """SELECT start / ?2 * ?2, sum(scored), sum(correct) FROM trend WHERE start >= ?1
                 GROUP BY 1 HAVING sum(scored) > 0"""
    return {
        "classes": read(by_class).fetchall(),
        "sensors": read(by_sensor).fetchall(),
        "trend": read(by_time, (since, step)).fetchall(),
    }


@query
def latest_events(stores: Stores, limit: int) -> list[dict[str, Any]]:
    """`stored` is on the pipeline's clock, and `time` on the sensor's."""
    alerts = stores.history.execute(
        """SELECT stored, sensor, time, iif(raised, 'raised', 'cleared'), rule FROM alerts
           ORDER BY id DESC LIMIT ?""",
        (limit,),
    ).fetchall()
    drifts = stores.learning.execute(
        "SELECT stored, sensor, time, 'drift', cause FROM drifts ORDER BY id DESC LIMIT ?", (limit,)
    ).fetchall()
    fields = "stored", "sensor", "time", "kind", "what"
    return [dict(zip(fields, row, strict=True)) for row in alerts + drifts]
