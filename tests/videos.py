"""Small videos whose frames tell their own number."""

import itertools
from fractions import Fraction

import av
import numpy as np


def numbered(number, size=(64, 48)):
    """Twelve blocks that spell the number in binary."""
    bits = (number >> np.arange(12)) & 1
    blocks = np.kron(bits.reshape(3, 4), np.ones((size[1] // 3, size[0] // 4)))
    return np.dstack([np.uint8(40 + 170 * blocks)] * 3)


def number_of(pixels):
    height, width = pixels.shape[:2]
    bits = pixels[height // 6 :: height // 3, width // 8 :: width // 4, 1].ravel() > 128
    return int(bits @ (1 << np.arange(12)))


def save_video(path, frames, rate=10, codec="libx264", prepare=lambda stream: None, **options):
    """`frames` is their number, or their pixels."""
    frames = iter(map(numbered, range(frames)) if isinstance(frames, int) else frames)
    first = next(frames)
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, Fraction(rate))
        context = stream.codec_context
        context.height, context.width = first.shape[:2]
        context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        context.gop_size = 25
        prepare(stream)
        for pixels in itertools.chain([first], frames):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(stream.encode())
    return path
