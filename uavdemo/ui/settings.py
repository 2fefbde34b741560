"""What the app allows, which depends on who can reach it."""

import ipaddress
import os
from dataclasses import dataclass
from pathlib import Path

from uavdemo.data.pictures import MAX_PIXELS

ELSEWHERE = "Run uavdemo on your own machine for more"  # ends a message about a limit


@dataclass(frozen=True)
class Limits:
    upload_megabytes: int  # for each file
    pixels: int  # of one picture
    batch_files: int
    batch_pixels: int | None  # of all pictures and video frames together
    video_seconds: int | None
    queue_size: int | None
    keep_seconds: int  # how long uploads and results stay on the server


LOCAL_LIMITS = Limits(
    upload_megabytes=8000,
    pixels=MAX_PIXELS,
    batch_files=20_000,
    batch_pixels=None,
    video_seconds=None,
    queue_size=None,
    keep_seconds=24 * 3600,
)
HOSTED_LIMITS = Limits(
    upload_megabytes=200,
    pixels=110_000_000,
    batch_files=100,
    batch_pixels=2_000_000_000,
    video_seconds=30,
    queue_size=32,
    keep_seconds=3600,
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
