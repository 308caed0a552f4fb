"""OpenCV's OpenCL path on made-up frames. bench/answers.ini has the truth."""

import os

import choose
import cv2  # type: ignore[import]
import numpy

# OpenCV would take only a GPU.
os.environ.setdefault("OPENCV_OPENCL_DEVICE", ":ALL:0")


def edges(fixed: bool) -> None:
    """Each frame is uploaded, smoothed, searched for edges, and read back."""
    frame = numpy.random.default_rng(0).integers(0, 255, (720, 1280, 3), "uint8")
    for _ in range(40):
        grey = cv2.cvtColor(cv2.UMat(frame), cv2.COLOR_BGR2GRAY)
        cv2.Canny(cv2.GaussianBlur(grey, (7, 7), 2), 30, 90).get()


def flow(fixed: bool) -> None:
    """Optical flow has loops of its own in each frame: over a pyramid, and to refine each level."""
    scene = numpy.random.default_rng(0).integers(0, 255, (240, 400), "uint8")
    frames = [cv2.UMat(numpy.roll(scene, -i, 1)[:, :320].copy()) for i in range(16)]
    for old, new in zip(frames, frames[1:]):
        cv2.calcOpticalFlowFarneback(old, new, None, 0.5, 3, 15, 3, 5, 1.2, 0).get()


choose.run(edges, flow)
