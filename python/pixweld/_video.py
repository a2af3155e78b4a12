"""Video files."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Iterable
from typing import Any, Literal, Self

import numpy as np

from pixweld import _core
from pixweld._devices import DeviceChoice, device_text
from pixweld._errors import InputError
from pixweld._tensor import Tensor, TensorLike, operand
from pixweld._values import Path, encode_path


class VideoFrame(Tensor):
    """An upright uint8 RGB image of [H, W, 3].

    It is lazy: whatever uses it, be that an operator, a compiled function or a stream, reads the
    decoder's planes. `index` counts from 0, and `time` is in seconds since the first frame.
    """

    __module__ = "pixweld"
    __slots__ = ("index", "time")

    def __init__(self, frame: _core.VideoFrame) -> None:
        super().__init__(frame.image)
        self.index = frame.index
        self.time = frame.time


class VideoReader:
    """What `read_video` gives: an iterator over frames, which other threads decode ahead.

    `width` and `height` are the first frame's. `fps` is the mean, where the rate varies.
    `frame_count` and `seconds` are what the file claims, or 0. `matrix` is None for a video that
    names none, which then counts as "bt601".
    """

    __module__ = "pixweld"

    def __init__(self, path: Path) -> None:
        self._handle: _core.VideoReader | None = _core.read_video(encode_path(path))
        info = self._handle.info()
        self._format = info.format
        self.width = info.width
        self.height = info.height
        self.frame_count = info.frame_count
        self.seconds = info.seconds
        self.codec = info.codec
        self.has_audio = info.has_audio
        self.fps = info.format.fps
        self.pixel_aspect = info.format.pixel_aspect
        self.matrix = None if info.format.matrix is None else info.format.matrix.name
        self.range = info.format.range.name

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> VideoFrame:
        if (handle := self._handle) is not None:
            if (frame := handle.next()) is not None:
                return VideoFrame(frame)
            self.close()
            for message in handle.warnings():
                warnings.warn(message, stacklevel=2)
        raise StopIteration

    def close(self) -> None:
        """Stops decoding. The last frame does this too."""
        self._handle = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def read_video(path: Path) -> VideoReader:
    """Opens a local file's main video track.

    A damaged or cut-off file gives its good frames, and then a UserWarning.
    """
    return VideoReader(path)


def _number(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be a number, got {value!r}")
    return float(value)


def _choice(name: str, value: object, choices: Any) -> Any:
    if not isinstance(value, str) or value not in choices.__members__:
        raise InputError(f"{name} must be one of {', '.join(choices.__members__)}, got {value!r}")
    return choices[value]


class VideoWriter:
    """Writes .mp4, .m4v, .mov, .mkv, .webm or .avi, encoding on other threads.

    The file appears, whole, at `close()` or the end of a `with` block; after an exception, not at
    all. `like` gives the defaults of `fps`, `pixel_aspect`, `matrix` and `range`, which otherwise
    are 25, 1, "bt601" and "limited". `codec` is FFmpeg's name of an encoder, and defaults to H.264,
    but VP9 for .webm and MPEG-4 for .avi. `quality` is from 1 to 100. `device` is where images
    become YUV, and defaults to where they are.
    """

    __module__ = "pixweld"

    def __init__(
        self,
        path: Path,
        *,
        like: VideoReader | None = None,
        fps: float | None = None,
        pixel_aspect: float | None = None,
        matrix: Literal["bt601", "bt709", "bt2020"] | None = None,
        range: Literal["limited", "full"] | None = None,
        codec: str | None = None,
        quality: int = _core.DEFAULT_VIDEO_QUALITY,
        device: DeviceChoice = None,
    ) -> None:
        if not isinstance(like, VideoReader | None):
            raise InputError(f"like must be what read_video gives, got {type(like).__name__}")
        shown = _core.VideoFormat() if like is None else _core.VideoFormat(like._format)
        if fps is not None:
            shown.fps = _number("fps", fps)
        if pixel_aspect is not None:
            shown.pixel_aspect = _number("pixel_aspect", pixel_aspect)
        if matrix is not None:
            shown.matrix = _choice("matrix", matrix, _core.YuvMatrix)
        if range is not None:
            shown.range = _choice("range", range, _core.YuvRange)
        if not isinstance(codec, str | None):
            raise InputError(f"codec must be the name of an encoder, got {codec!r}")
        if not isinstance(quality, int | np.integer) or not 1 <= quality <= 100:
            raise InputError(f"quality must be an integer from 1 to 100, got {quality!r}")
        self._handle = _core.VideoWriter(
            encode_path(path), shown, codec or "", int(quality), device_text(device)
        )
        self._discarded = False

    def write(self, image: TensorLike, time: float | None = None) -> None:
        """Adds an image of any type, with 1 to 4 channels, as `to_u8` and `to_rgb` convert it.

        One of another size than the first is scaled. `time` is in seconds, and must increase; left
        out, it is one frame after the last.
        """
        self._handle.write(operand(image), None if time is None else _number("time", time))

    def close(self) -> None:
        self._handle.close()

    def discard(self) -> None:
        """Gives the file up, unless it is closed already."""
        self._handle.discard()
        self._discarded = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *exception: object) -> None:
        if kind is None and not self._discarded:
            self.close()
        else:
            self.discard()


def write_video(path: Path, frames: Iterable[TensorLike], **options: Any) -> None:
    """Writes the images as a video, with `VideoWriter`'s options, as they come.

    They are 1 / fps apart. What `read_video` gives keeps its format, and without `fps` its times.
    """
    if not isinstance(frames, Iterable):
        raise InputError(f"frames must be an iterable of images, got {type(frames).__name__}")
    if isinstance(frames, np.ndarray | Tensor) and len(frames.shape) == 3 and frames.shape[2] <= 4:
        raise InputError(
            f"frames must be several images, but the shape {list(frames.shape)} is that of one; "
            "put it in a list"
        )
    keeps_times = isinstance(frames, VideoReader) and options.get("fps") is None
    if isinstance(frames, VideoReader):
        options.setdefault("like", frames)
    with VideoWriter(path, **options) as writer:
        for frame in frames:
            writer.write(frame, frame.time if keeps_times and type(frame) is VideoFrame else None)
