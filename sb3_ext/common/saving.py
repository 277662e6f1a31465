"""The version that a saved model carries."""

MODEL_FORMAT = 2
"""Format 2 added ``policy.seen`` to the weights, and saves LAMDDPG's default ``gradient_steps`` as None."""


def check_format(what: str, found: object, current: int) -> None:
    """Refuse a format that this release does not know. It reads all from 1 to ``current``."""
    if found not in range(1, current + 1):
        raise ValueError(f"This {what} has format {found!r}; this release of radio-gym reads formats up to {current}")
