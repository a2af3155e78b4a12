"""The tone mappers as docs/tone-mapping.md defines them, in float64 and before rounding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
METHODS = ("knee", "srgb", "duan", "reinhard")
_BINS = 1024


def _knee_strength(span: float, room: float) -> float:
    low, high = 0.0, 1e6
    for _ in range(200):
        f = (low + high) / 2
        low, high = (f, high) if np.log1p(span * f) / f > room else (low, f)
    return high


def _knee(
    color: Array, exposure: float, defog: float = 0, knee_low: float = 0, knee_high: float = 5
) -> Array:
    k = 2.0**knee_low
    f = _knee_strength(2.0**knee_high - k, 2**3.5 - k)
    x = np.maximum(color - defog, 0) * 2 ** (exposure + 2.47393)
    return np.where(x > k, k + np.log1p((x - k) * f) / f, x) * 2**-3.5


def _cuts(edges: Array, shares: Array, equalization: float) -> Array:
    cuts = np.array([0.0, 1.0])
    for _ in range(8):
        below = np.interp(cuts, edges, shares)
        medians = np.interp((below[:-1] + below[1:]) / 2, shares, edges)
        middles = (cuts[:-1] + cuts[1:]) / 2
        cuts = np.sort(np.concatenate([cuts, middles + equalization * (medians - middles)]))
    return cuts


def _duan(
    luminance: Array,
    counted: Array,
    average: float,
    offset: float = 0.1,
    equalization: float = 0.4,
) -> Array:
    top = np.clip(counted.max(initial=0), 4 * average, 1024 * average)

    def place(light: Array) -> Array:
        return np.log1p(light / (offset * average)) / np.log1p(top / (offset * average))

    counts, edges = np.histogram(place(counted).clip(0, 1), _BINS, (0, 1))
    shares = np.append(0, counts.cumsum()) / max(counted.size, 1) * 63 / 64 + edges / 64
    levels = np.interp(edges, _cuts(edges, shares, equalization), np.linspace(0, 1, 257))
    return np.asarray(np.interp(place(luminance), edges, levels))


def _colors(
    color: Array, method: str, exposure: float = 0, gamma: float = 2.2, **numbers: float
) -> Array:
    sound = np.isfinite(color) & (color >= 0)
    light = np.where(sound, color, 0)
    weights = [0.2126, 0.7152, 0.0722] if color.shape[-1] == 3 else [1]
    luminance = (light @ weights)[..., None]
    counted = luminance[sound.all(-1, keepdims=True) & (luminance >= 2.0**-126)]
    average = np.exp(np.log(counted).mean()) if counted.size else 1
    if method == "knee":
        shown = _knee(light, exposure, **numbers) ** (1 / gamma)
    elif method == "srgb":
        x = light * 2.0**exposure
        shown = np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055)
    elif method == "reinhard":
        scale = numbers.get("key", 0.18) * 2.0**exposure / average
        shown = (light * scale / (1 + luminance * scale)) ** (1 / gamma)
    else:
        ratio = np.where(light > 0, light / luminance, 0)
        shown = _duan(luminance, counted, average, **numbers) * (ratio * 2.0**exposure) ** (
            1 / gamma
        )
    return np.where(color == np.inf, 1, shown)


@np.errstate(all="ignore")
def tonemap(image: Array, method: str = "knee", bits: int = 8, **numbers: float) -> Array:
    if image.ndim == 4:
        return np.stack([tonemap(each, method, bits, **numbers) for each in image])
    pixels = np.atleast_3d(image).astype(np.float64)
    color, alpha = np.split(pixels, [1 if pixels.shape[-1] < 3 else 3], axis=-1)
    if alpha.size:
        color = color / np.where((alpha > 0) & (alpha < 1), alpha, 1)
    shown = np.concatenate([_colors(color, method, **numbers), np.nan_to_num(alpha)], axis=-1)
    return np.asarray((2**bits - 1) * shown.clip(0, 1)).reshape(image.shape)
