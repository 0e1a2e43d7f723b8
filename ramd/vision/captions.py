"""Words on a picture that is meant for a person."""

import cv2
import numpy as np

from ramd.interfaces import Image
from ramd.world.arena import Floats

LEAST_WIDTH = 1280  # A narrower picture is enlarged first, so that its words can be read.
YELLOW = (0, 220, 255)


def label(image: Image, text: str, corner: Floats) -> None:
    scale, (left, bottom) = 0.6 * image.shape[1] / LEAST_WIDTH, np.rint(corner).astype(int).tolist()
    (width, height), below = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, scale, 1)
    cv2.rectangle(
        image, (left - 2, bottom - height - 2), (left + width + 2, bottom + below), (0, 0, 0), -1
    )
    cv2.putText(
        image, text, (left, bottom), cv2.FONT_HERSHEY_SIMPLEX, scale, YELLOW, 1, cv2.LINE_AA
    )
