"""Stop a webcam from changing its focus, exposure and white balance, as far as it allows.

A new focus changes the focal length, and a new exposure or tint changes the floors' looks.
"""

import cv2

MANUAL, AUTOMATIC = 1, 3  # Video4Linux's exposure modes.
SETTLING_FRAMES, CHANGING_FRAMES, TRIES = 15, 4, 5
CLOSE_ENOUGH, GAMMA = 0.1, 2.2


def lock_controls(video: cv2.VideoCapture, focus: float) -> list[str]:
    """Let the camera judge the light, and then hold that. Returns what is now locked."""
    locked = []
    if video.set(cv2.CAP_PROP_AUTOFOCUS, 0):
        video.set(cv2.CAP_PROP_FOCUS, focus)  # The same at every open, as at the calibration.
        locked.append("focus")
    balances = video.set(cv2.CAP_PROP_AUTO_WB, 1)
    exposes = video.set(cv2.CAP_PROP_AUTO_EXPOSURE, AUTOMATIC)
    wanted = _brightness(video, SETTLING_FRAMES) if balances or exposes else 0
    if balances and video.set(cv2.CAP_PROP_AUTO_WB, 0):
        locked.append("white balance")
    if exposes and _hold_exposure(video, wanted):
        locked.append("exposure")
    elif exposes:
        video.set(cv2.CAP_PROP_AUTO_EXPOSURE, AUTOMATIC)
    return locked


def _hold_exposure(video: cv2.VideoCapture, wanted: float) -> bool:
    """Many cameras do not say which exposure they chose, so it is found by the brightness."""
    if not video.set(cv2.CAP_PROP_AUTO_EXPOSURE, MANUAL):
        return False
    for _ in range(TRIES):
        shortfall = wanted / _brightness(video, CHANGING_FRAMES)
        if abs(shortfall - 1) < CLOSE_ENOUGH:
            return True
        exposure = video.get(cv2.CAP_PROP_EXPOSURE) * min(max(shortfall**GAMMA, 0.1), 10)
        video.set(cv2.CAP_PROP_EXPOSURE, max(round(exposure), 1))
    return False


def _brightness(video: cv2.VideoCapture, frames: int) -> float:
    for _ in range(frames):
        if not video.grab():
            return 1
    decoded, image = video.retrieve()
    return 1 + (sum(cv2.mean(image)) / 3 if decoded else 0)
