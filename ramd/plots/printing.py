"""Sheets to print at true size: the robot's marker, the floor markers and a board."""

from collections.abc import Iterator
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure

from ramd.interfaces import Image
from ramd.vision.calibration.boards import PRINTED_BOARD
from ramd.vision.calibration.stand import FLOOR_MARKER_METRES, FLOOR_MARKERS
from ramd.vision.tracking.patterns import Marker, places_across

PAPERS = {"a4": (210.0, 297.0), "letter": (215.9, 279.4)}  # Millimetres, as everything here.
MARGINS = 2, 37  # Around the picture: at its sides, and for the words above and below.
PIXELS_A_CELL = 100
FLOOR_PLACES = {
    "A": "Its centre is the origin.",
    "B": "The x axis runs from A to here.",
    "C": "A, B, C and D go counter-clockwise.",
    "D": "The y axis runs from A to about here.",
}


def print_sheets(path: Path, marker: Marker, metres: float, paper: str) -> tuple[float, float]:
    """Returns the size of the marker's page, which is larger than the paper if it has to be."""
    pages = list(_pages(marker, metres, PAPERS[paper]))
    with PdfPages(path) as pdf:
        for page in pages:
            pdf.savefig(page)
    width, height = pages[0].get_size_inches() * 25.4
    return round(width, 1), round(height, 1)


def _pages(marker: Marker, metres: float, paper: tuple[float, float]) -> Iterator[Figure]:
    yield _marker_page(
        marker,
        metres,
        paper,
        "\N{UPWARDS ARROW} FRONT \N{UPWARDS ARROW}",
        f"{marker}, {metres * 1000:g} mm wide. Cut along the outer line.\n"
        "Fix it flat on top of the robot, with its centre over the middle of the axle.",
    )
    for letter, each in FLOOR_MARKERS.items():
        advice = (
            f"Tape it down flat near a corner of the arena, any way round.\n{FLOOR_PLACES[letter]}"
        )
        yield _marker_page(each, FLOOR_MARKER_METRES, paper, f"Floor marker {letter}", advice)
    width = PRINTED_BOARD.squares[0] * PRINTED_BOARD.square_metres * 1000
    figure, axes = _page(PRINTED_BOARD.draw(8 * PIXELS_A_CELL), width, paper)
    axes.text(0, width * 0.73, "Board. Glue it to something stiff and flat.", ha="center")
    yield figure


def _marker_page(
    marker: Marker, metres: float, paper: tuple[float, float], title: str, advice: str
) -> Figure:
    half = marker.reach * metres * 1000
    picture = marker.paint(places_across((marker.cells + 2) * PIXELS_A_CELL, marker.reach))
    paper = max(paper[0], 2 * (half + MARGINS[0])), max(paper[1], 2 * (half + MARGINS[1]))
    figure, axes = _page(picture, 2 * half, paper)
    axes.plot(
        [-half, half, half, -half, -half], [half, half, -half, -half, half], color="0.6", lw=0.4
    )
    for x, y in (0, 1), (1, 0), (0, -1), (-1, 0):  # They point at its centre, for a tape measure.
        axes.plot([x * half, x * (half + 6)], [y * half, y * (half + 6)], color="0.6", lw=0.4)
    notch = half / (marker.cells + 2) / 2  # On the cut-out, but outside what is tracked.
    axes.fill([-notch, 0, notch], [half - notch, half, half - notch], color="0.6")
    axes.text(0, half + 10, title, ha="center", fontsize=18)
    axes.text(0, -half - 9, advice, ha="center", va="top")
    return figure


def _page(picture: Image, width: float, paper: tuple[float, float]) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(paper[0] / 25.4, paper[1] / 25.4))
    axes, height = figure.add_axes((0, 0, 1, 1)), width * picture.shape[0] / picture.shape[1]
    extent = -width / 2, width / 2, -height / 2, height / 2
    axes.imshow(picture[..., ::-1], extent=extent, interpolation="none")
    bottom = 12 - paper[1] / 2
    axes.plot([-90, -90, 10, 10], [bottom + 2, bottom, bottom, bottom + 2], "k", linewidth=0.6)
    axes.text(14, bottom, "Print at 100%: this line is 100 mm.", fontsize=9)
    axes.set(xlim=(-paper[0] / 2, paper[0] / 2), ylim=(-paper[1] / 2, paper[1] / 2))
    axes.set_axis_off()
    return figure, axes
