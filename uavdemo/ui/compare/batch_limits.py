"""Whether a batch is within the app's limits, from its files' headers."""

from collections.abc import Sequence

from uavdemo.comparison.batch import VIDEO_BYTES, Workload
from uavdemo.data.pictures import picture_size
from uavdemo.data.sources import Source
from uavdemo.data.video import count_frames, video_info
from uavdemo.errors import InputError
from uavdemo.ui.settings import ELSEWHERE, Settings
from uavdemo.ui.uploads import check_picture


def checked_workload(sources: Sequence[Source], rate: float | None, settings: Settings) -> Workload:

    limits, frames = settings.limits, 0
    limits.check("This batch", len(sources), limits.batch_files, "files")
    work = Workload.of(sources, rate)
    if limits.video_seconds and work.longest_video > limits.video_seconds + 1:
        raise InputError(
            f"A video lasts {work.longest_video:.0f} s; "
            f"the limit here is {limits.video_seconds} s. {ELSEWHERE}"
        )
    for source in filter(_opens, sources) if limits.video_frames else ():
        if source.is_video:
            limits.check_memory(source.file_name, VIDEO_BYTES * video_info(source.path).pixels)
            frames += count_frames(source.path, 100 * (limits.video_frames or 0))
            limits.check("This batch", frames, limits.video_frames, "frames of video")
        else:
            check_picture(source.path, settings)
    if limits.batch_pixels and work.pixels > limits.batch_pixels:
        raise InputError(
            f"{work.pixels / 1e6:,.0f} megapixels in all; the limit here is "
            f"{limits.batch_pixels / 1e6:,.0f}. Choose fewer files or fewer frames a second"
        )
    return work


def _opens(source: Source) -> bool:
    """A file that does not is named in the report, and the rest go on."""

    try:
        (video_info if source.is_video else picture_size)(source.path)
    except Exception:
        return False
    return True
