"""The size and the type of a figure in an IEEE paper."""

import os
from typing import Any

import matplotlib as mpl
import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

from radio_gym.settings import unknown_name

WIDTHS_IN = {"column": 3.5, "double": 7.16}
_WIDTH_LIMITS_IN = (2, 20)

EMBEDDED_FONTS: Any = {"pdf.fonttype": 42, "ps.fonttype": 42}
"""TrueType: IEEE and ACM refuse matplotlib's usual Type 3 fonts."""
_LINES = {
    # Okabe and Ito's colours, which most colour-blind readers tell apart, and five more, light and dark in turn.
    "axes.prop_cycle": cycler(
        color=[
            *("#0072B2", "#D55E00", "#009E73", "#000000", "#CC79A7", "#6A3D9A"),
            *("#E69F00", "#8C510A", "#56B4E9", "#B2182B", "#7F7F7F", "#808000"),
        ]
    ),
    "lines.linewidth": 1.1,
    "lines.markersize": 4.5,
    "lines.markeredgewidth": 0.9,
    "legend.frameon": False,
    "legend.handlelength": 3.0,  # long enough to show the dash on both sides of the marker
    "legend.handletextpad": 0.5,
    "legend.columnspacing": 1.0,
    "legend.labelspacing": 0.25,
    "legend.borderpad": 0.1,
    "legend.borderaxespad": 0.3,
}
_PAGE = {
    "font.family": ["STIXGeneral", "DejaVu Sans"],  # it matches Times, and comes with matplotlib
    "mathtext.fontset": "stix",
    "text.usetex": False,
    "font.size": 9,
    "axes.labelsize": 9,
    "axes.titlesize": 9,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "legend.fontsize": 8,
    "axes.linewidth": 0.6,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "0.88",
    "grid.linewidth": 0.5,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "savefig.bbox": "standard",  # cropping would change the width, and LaTeX would then scale the text
    "savefig.dpi": 200,
}


def inches(width: str | float) -> float:
    """A figure's width, from its name or from a number."""
    if width in WIDTHS_IN:
        return WIDTHS_IN[str(width)]
    try:
        number = float(width)
    except ValueError:
        raise ValueError(f"{unknown_name('width', str(width), WIDTHS_IN)}; or give inches") from None
    if not _WIDTH_LIMITS_IN[0] <= number <= _WIDTH_LIMITS_IN[1]:
        raise ValueError(f"width={width}: expected {_WIDTH_LIMITS_IN[0]} to {_WIDTH_LIMITS_IN[1]} inches")
    return number


def settings(style: Any, whole_figure: bool) -> Any:
    """Our ``rcParams``, with the user's style on top. Axes that the user made keep their own type and frame."""
    ours = _LINES | (_PAGE if whole_figure else {})
    if style is None:
        return ours | EMBEDDED_FONTS
    before = dict(mpl.rcParams)
    try:
        with mpl.style.context([ours, *(style if isinstance(style, list) else [style])]):
            changed = {key: value for key, value in mpl.rcParams.items() if key in ours or value != before[key]}
    except (OSError, KeyError) as error:
        named = isinstance(style, str | os.PathLike)
        raise ValueError(unknown_name("style or file", str(style), mpl.style.available) if named else error) from None
    return changed | EMBEDDED_FONTS


class PaperFigure(Figure):
    """A figure that keeps its ``rcParams``, since matplotlib reads some of them only when it draws or saves."""

    rc: Any = None

    def draw(self, renderer: Any) -> None:
        """As ``Figure.draw``."""
        with mpl.rc_context(self.rc):
            super().draw(renderer)

    def savefig(self, *arguments: Any, **options: Any) -> None:
        """As ``Figure.savefig``."""
        with mpl.rc_context(self.rc):
            super().savefig(*arguments, **options)
