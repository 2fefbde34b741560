from fractions import Fraction

import av
import numpy as np
import pytest

from uavdemo import InputError
from uavdemo.data.video import VideoWriter, read_frames, video_info


def write(path, frames, rate=10, times=None):
    writer = VideoWriter(path, rate)
    for number, image in enumerate(frames):
        writer.write(image, times[number] if times else number / rate)
    writer.close()
    return path


def noise(count):
    return np.random.default_rng(0).integers(0, 255, (count, 48, 64, 3), np.uint8)


def test_an_odd_sized_video_is_h264_that_keeps_its_colours_and_times(tmp_path):
    frames, times = np.full((4, 721, 1281, 3), (200, 40, 90), np.uint8), [0, 0.1, 0.5, 0.6]
    path = write(tmp_path / "12:30.mp4", frames, times=times)
    with av.open(path) as file:
        assert (file.streams[0].cctx.name, file.streams[0].cctx.pix_fmt) == ("h264", "yuv420p")
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")
    read = list(read_frames(path))
    assert [frame.seconds for frame in read] == pytest.approx(times)
    assert np.abs(read[-1].image.astype(int) - (200, 40, 90)).max() <= 4


def test_a_lower_rate_skips_frames_evenly(tmp_path):
    path = write(tmp_path / "clip.mp4", noise(30), rate=30)
    assert [frame.number for frame in read_frames(path, 5)] == [1, 7, 13, 19, 25]
    assert video_info(path).frame_count(5) == 5


def test_a_video_filmed_on_its_side_comes_upright(tmp_path):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :16] = 255
    with av.open(tmp_path / "phone.mov", "w") as file:
        stream = file.add_stream("libx264", 10, width=64, height=48)
        stream.set_display_rotation(-90)  # anticlockwise, so the corner goes to the top right
        file.mux([*stream.encode(av.VideoFrame.from_ndarray(stored)), *stream.encode()])
    [frame] = read_frames(tmp_path / "phone.mov")
    assert frame.image.shape == (64, 48, 3) and frame.image[:12, -12:].min() > 200


def test_a_video_that_breaks_off_gives_its_frames_and_then_says_so(tmp_path):
    content = write(tmp_path / "whole.mp4", noise(60)).read_bytes()
    (tmp_path / "cut.mp4").write_bytes(content[: len(content) // 2])
    read = []
    with pytest.raises(InputError, match=r"cut\.mp4: .*cut short"):
        read.extend(read_frames(tmp_path / "cut.mp4"))
    assert 20 < len(read) < 40


@pytest.mark.parametrize("content", ["", "no video", "ffconcat version 1.0\nfile other.mp4\n"])
def test_text_and_playlists_are_no_video(tmp_path, content):
    write(tmp_path / "other.mp4", noise(3))
    (tmp_path / "clip.mp4").write_text(content)
    with pytest.raises(InputError, match=r"clip\.mp4: not a video"):
        list(read_frames(tmp_path / "clip.mp4"))


def clip(path, start=0, sound=0, aspect=1, container=None):
    """Three seconds at ten frames a second, with a key frame each second."""
    with av.open(path, "w", format=container) as file:
        video = file.add_stream("libx264", 10, options={"g": "10", "bf": "0"})
        video.cctx.width, video.cctx.height, video.cctx.sample_aspect_ratio = 64, 48, aspect
        audio = file.add_stream("aac", 8000, layout="mono") if sound else None
        for number, image in enumerate(noise(30)):
            frame = av.VideoFrame.from_ndarray(image, format="rgb24")
            frame.pts = 10 * start + number
            file.mux(video.encode(frame))
        file.mux(video.encode())
        if audio:
            samples = np.zeros((1, 8000 * sound), np.float32)
            silence = av.AudioFrame.from_ndarray(samples, format="fltp", layout="mono")
            silence.sample_rate, silence.pts = 8000, 8000 * start
            file.mux([*audio.encode(silence), *audio.encode()])
    return path


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".flv", ".ts", ".mov", ".wmv"])
@pytest.mark.parametrize(("start", "sound"), [(0, 9), (20, 0), (20, 9)])
def test_a_long_sound_track_or_a_late_start_is_not_cut_short(tmp_path, suffix, start, sound):
    frames = list(read_frames(clip(tmp_path / f"clip{suffix}", start, sound)))
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(30) / 10, abs=0.01)


def test_a_clip_is_as_long_as_its_picture(tmp_path):
    assert video_info(clip(tmp_path / "clip.mkv", 20, 9)).seconds == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("suffix", [".mkv", ".avi"])
def test_a_cut_is_noticed_in_other_containers_too(tmp_path, suffix):
    path = clip(tmp_path / f"clip{suffix}", sound=3)
    assert len(list(read_frames(path))) == 30
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    with pytest.raises(InputError, match="cut short"):
        list(read_frames(path))


def test_a_damaged_packet_costs_its_own_frame(tmp_path):
    path = clip(tmp_path / "clip.mp4")
    with av.open(path) as file:
        start, size = [(packet.pos, packet.size) for packet in file.demux()][9]
    content = bytearray(path.read_bytes())
    content[start : start + size] = bytes(size)
    path.write_bytes(content)
    damage = []
    frames = list(read_frames(path, on_damage=lambda: damage.append(1)))
    assert [frame.number for frame in frames] == [*range(1, 10), *range(11, 31)]
    assert len(damage) == 1 and frames[9].seconds == pytest.approx(1)


def test_pixels_that_are_not_square_are_made_so(tmp_path):
    path = clip(tmp_path / "clip.mp4", aspect=Fraction(3, 2))
    assert next(read_frames(path)).image.shape == (48, 96, 3)
    assert video_info(path).pixels == 48 * 96


def test_a_bare_stream_keeps_its_rate(tmp_path):
    frames = list(read_frames(clip(tmp_path / "downlink.h264", container="h264")))
    assert len(frames) == 30 and frames[-1].seconds == pytest.approx(2.9)
