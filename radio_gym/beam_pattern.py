"""Where a decision sends its power, as a figure shows it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class BeamPattern(NamedTuple):
    """What ``Task.beam_pattern`` returns.

    :param angles_deg: the directions, in rising order.
    :param gain_db: the power in each, over that of the whole budget radiated evenly.
    :param marks: the directions to mark, in degrees, under a name each, as in ``{"Target": [12.0]}``.
    """

    angles_deg: Sequence[float]
    gain_db: Sequence[float]
    marks: Mapping[str, Sequence[float]]
