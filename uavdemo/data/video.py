"""Reading any video frame by frame, and writing H.264 that browsers play."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from uavdemo.errors import InputError

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".ts", ".mpg", ".mpeg"}
    | {".wmv", ".flv", ".3gp"}
)
MAX_FRAME_PIXELS = 8192 * 4352  # the most that H.264 can hold
# Containers only: a playlist under a video's name would make FFmpeg open other files.
_OPEN_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,flv"}
_TICK = Fraction(1, 90_000)
_BT601 = 6  # FFmpeg's number for the matrix that OpenCV converts with


@dataclass(frozen=True)
class VideoInfo:
    pixels: int  # of one frame
    rate: float  # frames a second
    seconds: float  # 0 if the file does not say

    def frame_count(self, max_rate: float | None = None) -> int:
        """An estimate, from the header."""
        return max(1, round(self.seconds * min(self.rate, max_rate or math.inf)))


@dataclass(frozen=True)
class Frame:
    number: int  # from 1, counting skipped frames too
    seconds: float
    image: np.ndarray


def video_info(path: Path) -> VideoInfo:
    with _opened(path) as stream:
        return _info(stream)


def read_frames(path: Path, max_rate: float | None = None) -> Iterator[Frame]:
    """Upright RGB frames, at most `max_rate` of them for each second."""
    with _opened(path) as stream:
        info = _info(stream)
        start, seconds, slot = None, -1 / info.rate, -1
        for number, frame in enumerate(stream.container.decode(stream), 1):  # type: ignore[attr-defined]
            if frame.pts is not None and start is None:
                start = frame.time
            stated = -1 if frame.pts is None else frame.time - start
            seconds = stated if stated > max(seconds, 0) else seconds + 1 / info.rate
            previous, slot = slot, math.floor(seconds * max_rate + 1e-3) if max_rate else number
            if slot != previous:
                image = np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90))
                yield Frame(number, seconds, np.ascontiguousarray(image))
        if seconds < 0:
            raise InputError(f"{path.name}: the video has no frames")
        if seconds + max(1, 3 / info.rate) < 0.95 * info.seconds:
            raise InputError(
                f"{path.name}: the video is cut short at {seconds:.1f} s of {info.seconds:.1f} s"
            )


class VideoWriter:
    """Encodes frames as they come. The first one sets the size."""

    def __init__(self, path: Path, rate: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = av.open(
            str(path.absolute()), "w", format="mp4", options={"movflags": "+faststart"}
        )
        self._stream = self._file.add_stream(
            "libx264",
            Fraction(rate).limit_denominator(1001),
            options={"preset": "ultrafast", "crf": "23", "g": "60"},
        )
        codec = self._stream.codec_context
        codec.time_base, codec.colorspace, codec.pix_fmt = _TICK, _BT601, "yuv420p"
        self._last_tick = -1

    def write(self, image: np.ndarray, seconds: float) -> None:
        height, width = image.shape[:2]
        if height % 2 or width % 2:  # colour is stored for 2×2 blocks
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        planes: np.ndarray = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        if self._last_tick < 0:
            self._stream.width, self._stream.height = frame.width, frame.height
        self._last_tick = max(round(seconds / _TICK), self._last_tick + 1)
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._file.mux(self._stream.encode(frame))

    def close(self) -> None:
        if self._last_tick >= 0:
            self._file.mux(self._stream.encode())
        self._file.close()


@contextmanager
def _opened(path: Path) -> Iterator[av.VideoStream]:
    try:
        # Resolved, so that a name such as "12:30.mp4" is not taken for a protocol.
        with av.open(str(path.resolve()), options=_OPEN_OPTIONS) as file:
            stream = file.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise InputError(f"{path.name}: the file holds no video that can be decoded")
            if stream.width * stream.height > MAX_FRAME_PIXELS:
                raise InputError(f"{path.name}: {stream.width}×{stream.height} is over 8K video")
            yield stream
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except av.FFmpegError:
        raise InputError(f"{path.name}: not a video, or damaged or cut short") from None


def _info(stream: av.VideoStream) -> VideoInfo:
    if stream.duration and stream.time_base:
        seconds = float(stream.duration * stream.time_base)
    else:
        seconds = (stream.container.duration or 0) / av.time_base  # type: ignore[attr-defined]
    rate = float(stream.average_rate or stream.guessed_rate or 25)
    return VideoInfo(stream.width * stream.height, rate, seconds)
