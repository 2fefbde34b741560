"""What the app allows, which depends on who can reach it."""

import ipaddress
import os
from dataclasses import dataclass
from pathlib import Path

from uavdemo.data.pictures import MAX_PIXELS
from uavdemo.errors import InputError

ELSEWHERE = "Run uavdemo on your own machine for more"  # ends a message about a limit


@dataclass(frozen=True)
class Limits:
    """None is no limit."""

    upload_megabytes: int  # for each file
    pixels: int  # of one picture
    side: int  # of one picture, since a thin strip has few pixels and many tiles
    picture_memory: int  # bytes, for the pictures and labels that all visitors have open
    batch_files: int
    keep_seconds: int  # how long uploads and results stay on the server
    boxes: int | None = None  # on one picture, of its labels or of a model
    batch_pixels: int | None = None  # of all pictures and video frames together
    video_seconds: int | None = None
    video_frames: int | None = None  # in one batch, looked at or not: all are decoded
    job_passes: int | None = None
    job_seconds: int | None = None  # of computing, which for an uploaded model no header tells
    absent_seconds: int | None = None  # after which a job whose page has gone is ended
    visitor_bytes: int | None = None  # of uploads and results
    queue_size: int | None = None
    server_memory: int | None = None  # bytes to stay under, with room left for a model's pass
    advice: str = ""  # ends a refusal

    def check(self, what: object, amount: float, most: float | None, unit: str) -> None:
        if most and amount > most:
            refusal = f"{what}: {amount:,.0f} {unit}; the limit here is {most:,.0f}"
            raise InputError(f"{refusal}. {self.advice}" if self.advice else refusal)

    def check_memory(self, what: object, size: int) -> None:
        self.check(what, size / 1e6, self.picture_memory / 1e6, "MB in memory")


LOCAL_LIMITS = Limits(
    upload_megabytes=8000,
    pixels=MAX_PIXELS,
    side=500_000,
    picture_memory=16 * 10**9,
    batch_files=20_000,
    keep_seconds=24 * 3600,
)
HOSTED_LIMITS = Limits(
    upload_megabytes=200,
    pixels=110_000_000,
    side=50_000,
    picture_memory=1_000_000_000,
    batch_files=100,
    keep_seconds=3600,
    boxes=50_000,
    batch_pixels=2_000_000_000,
    video_seconds=30,
    video_frames=4_000,
    job_passes=4_000,
    job_seconds=20 * 60,
    absent_seconds=30,
    visitor_bytes=2 * 10**9,
    queue_size=32,
    server_memory=3_300_000_000,
    advice=ELSEWHERE,
)


@dataclass(frozen=True)
class Settings:
    hosted: bool = False  # strangers can reach the app: no server paths, no pickles
    examples: Path | None = None  # shown instead of the downloaded photos
    data: Path | None = None  # the dataset that the Benchmark tab offers
    source_url: str | None = None
    trust: bool = False  # a model that is named by its path may run its code

    @property
    def limits(self) -> Limits:
        return HOSTED_LIMITS if self.hosted else LOCAL_LIMITS

    @classmethod
    def from_environment(cls, examples: Path | None = None, data: Path | None = None) -> "Settings":
        space = os.environ.get("SPACE_ID")
        tunnelled = os.environ.get("GRADIO_SHARE", "").lower() == "true"
        host = os.environ.get("GRADIO_SERVER_NAME", "127.0.0.1")
        space_files = f"https://huggingface.co/spaces/{space}/tree/main" if space else None
        return cls(
            hosted=bool(space) or tunnelled or not _is_loopback(host),
            examples=examples,
            data=data,
            source_url=os.environ.get("UAVDEMO_SOURCE_URL") or space_files,
        )


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"
