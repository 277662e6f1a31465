"""The version that every stored format carries."""

MODEL_FORMAT = 1


def check_format(what: str, found: object, current: int) -> None:
    if found != current:
        raise ValueError(f"This {what} has format {found!r}; this release of radio-gym reads format {current}")
