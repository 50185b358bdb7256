"""From samples of more than 8 bits, or floats, to the 256 levels that the stages work with."""

import cv2
import numpy as np

from objdisco.base.aliases import Array

_ROUNDING = 2 / 257  # of a level; editors that work in 15 bits miss a multiple of 257 by this much
_LEAST_SPREAD = 64  # of an 8-bit photo's numbers in a wider type; fewer levels are more likely a dim exposure


def to_bytes(values: Array, no_data: float | None = None, white_is_zero: bool = False) -> Array:
    """uint8 of the same shape, (h, w) or (h, w, 1 to 4). Pixels without a value become black.

    A picture that was 8-bit gets its levels back, and one that fills half of its type's range keeps its tones.
    Any other, such as 12-bit or thermal data, is stretched over the range that it has.
    """
    if values.ndim == 3 and values.shape[2] in (2, 4):
        alpha = values[..., -1].astype(np.float32)
        alpha = np.nan_to_num(alpha * (255 / max(_full_scale(alpha), 1e-9))).clip(0, 255).round().astype(np.uint8)
        return np.dstack([to_bytes(values[..., :-1], no_data, white_is_zero), alpha])
    with np.errstate(over="ignore", invalid="ignore"):
        known = np.isfinite(values)
        if no_data is not None:
            known &= values != (values.dtype.type(no_data) if values.dtype.kind == "f" else no_data)
        if not known.any():
            return np.zeros(values.shape, np.uint8)
        levels = values.astype(np.result_type(values.dtype, np.float32))
        levels[~known] = levels[known].min()
        low, high = _nominal_range(levels, known) or _own_range(levels, known)
        levels -= low
        levels *= 255 / (high - low)
    result: Array = np.rint(levels.clip(0, 255, out=levels), out=levels).astype(np.uint8)
    if white_is_zero:
        result = 255 - result
    result[~known] = 0
    return result


def _full_scale(values: Array) -> float:
    return next((scale for scale in (1.0, 255.0) if values.max() <= scale), 65535.0)


def _nominal_range(levels: Array, known: Array) -> tuple[float, float] | None:
    """The range that an ordinary picture of this type has, if this is one."""
    values = levels.reshape(-1) if known.all() else levels[known]
    low, high, full = float(values.min()), float(values.max()), _full_scale(values)
    if low < 0 or high > full:
        return None
    if low == high:
        return 0, full
    some = values[:: len(values) // 100_003 + 1]
    for step in {1.0: (1 / 255,), 255.0: (1.0,), 65535.0: (257.0, 256.0)}[full]:
        least = _LEAST_SPREAD if step == 1 else step / 2
        if high - low >= least and np.abs(some / step - np.rint(some / step)).max() <= _ROUNDING:
            return 0, 255 * step
    low, high = _own_range(levels, known)
    return (0, full) if high - low >= full / 2 else None


def _own_range(levels: Array, known: Array) -> tuple[float, float]:
    """The range of the data, without hot pixels and without a fill value, such as -9999, that was not declared."""
    values = levels[known]
    low, high = float(values.min()), float(values.max())
    inner = values[(values > low) & (values < high)]
    if len(inner) and (spread := float(inner.max()) - float(inner.min())):
        low = low if inner.min() - low <= 2 * spread else float(inner.min())
        high = high if high - inner.max() <= 2 * spread else float(inner.max())
    if low == high:
        return low, low + max(1.0, abs(low))
    # A median drops lone pixels but keeps small objects, which a percentile would clip.
    shares = ((levels.clip(low, high) - low) / (high - low)).astype(np.float32, copy=False)
    smooth = cv2.medianBlur(shares, 3).reshape(levels.shape)[known & (levels >= low) & (levels <= high)]
    first, last = float(smooth.min()), float(smooth.max())
    if 0 < last - first < 0.5:
        return low + first * (high - low), low + last * (high - low)
    return low, high
