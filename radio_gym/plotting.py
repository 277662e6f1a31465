"""Off-screen drawing that leaves pyplot's global state alone."""

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


def new_frame() -> Figure:
    """An empty figure of 960 × 480 pixels."""
    return Figure(figsize=(9.6, 4.8), dpi=100)


def to_rgb(figure: Figure) -> np.ndarray:
    """The figure's pixels, (height, width, 3), as ``render`` returns them."""
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.array(canvas.buffer_rgba())[..., :3].copy()
