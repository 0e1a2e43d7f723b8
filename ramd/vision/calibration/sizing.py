"""A slow fit of a marker, for its size: 0.1% of that is 1.5 mm of height under a camera at 1.5 m.

The tracker's fit is off by about that much. Light is blurred before the camera encodes it, which
widens whatever is white, and its one template is not as blurred as the picture is.
"""

import cv2
import numpy as np

from ramd.interfaces import Image
from ramd.vision.tracking.alignment import align
from ramd.vision.tracking.patterns import Marker, Warp
from ramd.vision.tracking.poses import corners_of
from ramd.vision.tracking.templates import fine_template

GAMMA = 2.2  # About that of sRGB, which webcams deliver.
BLURS = np.geomspace(0.08, 0.4, 10)  # cells


def fitted_closely(picture: Image, warp: Warp, marker: Marker) -> Warp:
    left, top, width, height = cv2.boundingRect(corners_of(warp).clip(0).astype(np.float32))
    white = picture[top : top + height, left : left + width].max()
    levels = np.minimum(255 * (np.arange(256) / white) ** GAMMA, 255).round().astype(np.uint8)
    light, misfit, best = levels[picture], np.inf, warp
    for blur in BLURS:
        fit, contrast, _, own_misfit = align(light, warp, fine_template(marker, blur))
        if contrast and own_misfit < misfit:
            misfit, best = own_misfit, fit
    return best
