"""Reading any video frame by frame, and writing H.264 that browsers play."""

import math
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path

import av
import cv2
import numpy as np

from uavdemo.errors import InputError
from uavdemo.turns import turn

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mts", ".m2ts", ".ts", ".mpg", ".mpeg"}
    | {".wmv", ".flv", ".3gp", ".h264", ".264", ".h265", ".265", ".hevc"}
)
MAX_FRAME_PIXELS = 8192 * 4352  # the most that H.264 can hold
# Named, because a playlist under a video's name would make FFmpeg open other files.
_OPEN_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,flv,h264,hevc"}
_MAX_READ_FAILURES = 100  # in a row; then the rest of the file is given up
_TICK = Fraction(1, 90_000)
_BT601 = 6  # FFmpeg's number for the matrix that OpenCV converts with


@dataclass(frozen=True)
class VideoInfo:
    shape: tuple[int, int]  # a frame's width and height, before it is turned upright
    rate: float  # frames a second
    seconds: float  # 0 if the file does not say

    @property
    def pixels(self) -> int:
        return math.prod(self.shape)

    def frame_count(self, max_rate: float | None = None) -> int:
        """An estimate, from the header."""
        return max(1, round(self.seconds * min(self.rate, max_rate or math.inf)))


@dataclass(frozen=True)
class Frame:
    number: int  # from 1, counting skipped and damaged frames too
    seconds: float
    image: np.ndarray


def video_info(path: Path) -> VideoInfo:
    with _opened(path) as stream:
        return _info(stream)


def count_frames(path: Path, most: int) -> int:
    """Those that the file really holds, whatever it states, and without decoding any."""
    with _opened(path) as stream:
        return sum(1 for _ in islice(_Packets(stream).read(), most))


def read_frames(
    path: Path, max_rate: float | None = None, on_damage: Callable[[], object] = lambda: None
) -> Iterator[Frame]:
    """Upright RGB frames with square pixels, at most `max_rate` of them for each second.

    A packet that cannot be decoded is left out, and `on_damage` is called.
    """
    with _opened(path) as stream:
        info, packets = _info(stream), _Packets(stream)
        start, seconds, slot = None, -1 / info.rate, -1
        for number, frame in enumerate(packets.decoded(), 1):
            if frame is None:
                on_damage()
                continue
            if start is None:
                start = frame.time
            stated = -1 if frame.time is None or start is None else frame.time - start
            seconds = stated if stated > max(seconds, 0) else seconds + 1 / info.rate
            previous, slot = slot, math.floor(seconds * max_rate + 1e-3) if max_rate else number
            if slot != previous:
                yield Frame(number, seconds, _as_shown(frame, stream))
        if seconds < 0:
            raise InputError(f"{path.name}: the video has no frames that can be decoded")
        if packets.reached + max(1, 3 / info.rate) < 0.95 * _stated_seconds(stream):
            raise InputError(
                f"{path.name}: the video is cut short at {seconds:.1f} s of {info.seconds:.1f} s"
            )


class _Packets:
    """Reads a file to its end, past any damage, and keeps track of how far it really goes."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._stream = stream
        self.reached = 0.0  # in seconds, to set against the length that the file states

    def decoded(self) -> Iterator[av.VideoFrame | None]:
        """None stands for a damaged packet."""
        for packet in chain(self.read(), [None]):  # None drains the decoder
            try:
                with turn():
                    frames = self._stream.decode(packet)
                yield from frames
            except av.FFmpegError:
                yield None

    def read(self) -> Iterator[av.Packet]:
        stream, failures = self._stream, 0
        # A file that counts its frames states the picture's own length. Any other states when
        # its last track ends, which may be the sound.
        origin = _start(stream) if stream.frames else 0
        while failures < _MAX_READ_FAILURES:
            try:
                for packet in stream.container.demux():  # type: ignore[attr-defined]
                    is_picture, failures = packet.stream.index == stream.index, 0
                    ticks = packet.dts if packet.pts is None else packet.pts
                    if ticks is not None and (is_picture or not stream.frames):
                        end = float((ticks + (packet.duration or 0)) * packet.time_base)
                        self.reached = max(self.reached, end - origin)
                    if is_picture and packet.size:
                        yield packet
                return
            except av.FFmpegError:
                failures += 1


class VideoWriter:
    """Encodes frames as they come. The first one sets the size."""

    def __init__(self, path: Path, rate: float) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = av.open(path, "w", format="mp4", options={"movflags": "+faststart"})
        self._stream = self._file.add_stream(
            "libx264",
            Fraction(rate).limit_denominator(1001),
            options={"preset": "ultrafast", "crf": "23", "g": "60"},
        )
        codec = self._stream.cctx
        codec.time_base, codec.colorspace, codec.pix_fmt = _TICK, _BT601, "yuv420p"
        self._last_tick = -1

    def write(self, image: np.ndarray, seconds: float) -> None:
        height, width = image.shape[:2]
        if height % 2 or width % 2:  # colour is stored for 2×2 blocks
            image = cv2.copyMakeBorder(image, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        planes: np.ndarray = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, format="yuv420p")
        if self._last_tick < 0:
            self._stream.cctx.width, self._stream.cctx.height = frame.width, frame.height
        self._last_tick = max(round(seconds / _TICK), self._last_tick + 1)
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._file.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._file:
            if self._last_tick >= 0:
                self._file.mux(self._stream.encode())


@contextmanager
def _opened(path: Path) -> Iterator[av.VideoStream]:
    try:
        with av.open(path, options=_OPEN_OPTIONS) as file:
            stream = file.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise InputError(f"{path.name}: the file holds no video that can be decoded")
            width, height = _shown_size(stream.cctx, stream)
            if max(width, stream.cctx.width) * height > MAX_FRAME_PIXELS:
                raise InputError(f"{path.name}: {width}×{height} is over 8K video")
            yield stream
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except av.FFmpegError:
        raise InputError(f"{path.name}: not a video, or damaged or cut short") from None


def _info(stream: av.VideoStream) -> VideoInfo:
    seconds = _stated_seconds(stream)
    if not stream.duration:  # the file's length counts from 0, and may be the sound's
        if own := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
            seconds = 3600 * int(own[1]) + 60 * int(own[2]) + float(own[3])
        seconds -= _start(stream) if _start(stream) < seconds else 0
    # A bare stream has no timestamps, and FFmpeg makes up an average for it.
    rate = (stream.average_rate if seconds else None) or stream.guessed_rate or 25
    return VideoInfo(_shown_size(stream.cctx, stream), float(rate), seconds)


def _stated_seconds(stream: av.VideoStream) -> float:
    if stream.container.format.name == "avi" and stream.frames and stream.time_base:
        return float(stream.frames * stream.time_base)  # FFmpeg shortens the length of a cut file
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    return (stream.container.duration or 0) / av.time_base  # type: ignore[attr-defined]


def _start(stream: av.VideoStream) -> float:
    return float((stream.start_time or 0) * (stream.time_base or 0))


def _shown_size(
    stored: av.VideoFrame | av.VideoCodecContext, stream: av.VideoStream
) -> tuple[int, int]:
    return max(1, round(stored.width * (stream.sample_aspect_ratio or 1))), stored.height


def _as_shown(frame: av.VideoFrame, stream: av.VideoStream) -> np.ndarray:
    width, height = _shown_size(frame, stream)
    image = frame.to_ndarray(format="rgb24", width=width, height=height)
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)))
