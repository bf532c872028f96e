"""What all plots share: one look that suits light and dark pages, and a memory of recent ones."""

import io
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Data = ParamSpec("Data")

BLUE, ORANGE, GREEN, GREY = "#3b7ddd", "#e07b28", "#27a276", "#8b93a1"
_INK = "#3c4452"
_DARK = "<style>@media (prefers-color-scheme:dark){text{fill:#c9cfda!important}}</style></svg>"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "prefloop",
    "text.parse_math": False,
    "font.size": 10,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "grid.alpha": 0.2,
    **dict.fromkeys(
        ("text.color", "axes.labelcolor", "xtick.labelcolor", "ytick.labelcolor"), _INK
    ),
    **dict.fromkeys(("axes.edgecolor", "grid.color", "xtick.color", "ytick.color"), GREY),
}
_one_at_a_time = threading.Lock()  # Matplotlib's style is global

# The browser draws the text, so a letter that Matplotlib's own font lacks does no harm.
warnings.filterwarnings("ignore", "Glyph .* missing from font")


def plot(draw: Callable[Concatenate["Axes", Data], None]) -> Callable[Data, str]:
    """Turn a function that draws hashable data on axes into one that returns SVG."""

    @wraps(draw)
    def svg(*data: Data.args, **named: Data.kwargs) -> str:
        # Imported here, because it would double the time that the service takes to start.
        from matplotlib import rc_context
        from matplotlib.backends.backend_svg import FigureCanvasSVG
        from matplotlib.figure import Figure
        from matplotlib.layout_engine import TightLayoutEngine

        with _one_at_a_time, rc_context(_STYLE):
            figure = FigureCanvasSVG(Figure(figsize=(6.2, 3.2), dpi=72)).figure
            draw(figure.add_subplot(), *data, **named)
            TightLayoutEngine().execute(figure)  # as the figure's own engine, it would draw twice
            drawn = io.StringIO()
            figure.savefig(drawn, format="svg", transparent=True, metadata={"Date": None})
        return drawn.getvalue().replace("</svg>", _DARK)

    return lru_cache(maxsize=32)(svg)  # type: ignore[return-value]


def name_rows(axes: "Axes", names: Sequence[str], inches: float = 0.27, most: int = 36) -> None:
    """One row for each name, from the top down."""
    axes.get_figure(root=True).set_figheight(max(2.2, 1.1 + inches * len(names)))  # type: ignore[union-attr]
    axes.set_yticks(range(len(names)), [shorten(name, most) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)


def narrow(axes: "Axes") -> None:
    """For plots that stand three abreast, so that their text stays legible."""
    axes.get_figure(root=True).set_figwidth(4.3)  # type: ignore[union-attr]


def legend_above(axes: "Axes") -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, borderaxespad=0, fontsize=9)


def shorten(name: str, most: int = 36) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= most else f"{name[: most - 9]}\N{HORIZONTAL ELLIPSIS}{name[-8:]}"
