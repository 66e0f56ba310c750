"""The nodes that make up a pipeline. Each role is the package `nodes.<role>`."""

ROLES = ("ingest", "worker", "learner", "outlet")


def node_name(role: str, number: int) -> str:
    return f"{role}-{number}" if role == "worker" else role


def node_names(workers: int) -> dict[str, tuple[str, int]]:
    """Each node's role and number, by name."""
    return {
        node_name(role, number): (role, number)
        for role in ROLES
        for number in range(workers if role == "worker" else 1)
    }
