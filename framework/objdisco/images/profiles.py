"""Colour profiles. Networks were trained on sRGB, and a copy without a profile is shown as sRGB."""

import functools
import io

from PIL import Image, ImageCms


def to_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """`image` is grey, RGB or CMYK. As in a viewer, a profile that is damaged or does not fit it is passed over."""
    transform = _transform(profile, image.mode) if profile else None
    return transform.apply(image) if transform else image


def changes_colours(profile: bytes | None, mode: str) -> bool:
    return bool(profile and _transform(profile, mode))


@functools.lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        transform = ImageCms.buildTransform(source, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ValueError, TypeError, ImageCms.PyCMSError):
        return None
    # sRGB's own profiles go by many names. They differ by rounding, which would only add noise.
    steps = range(0, 256, 51)
    probe = Image.new("RGB", (len(steps) ** 3, 1))
    probe.putdata([(red, green, blue) for red in steps for green in steps for blue in steps])
    probe = probe.convert(mode)
    pairs = zip(probe.convert("RGB").tobytes(), transform.apply(probe).tobytes(), strict=True)
    return transform if max(abs(before - after) for before, after in pairs) > 4 else None
