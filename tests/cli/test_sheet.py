import json
import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw
from support.encoding import write_video
from support.reference import DATA, SAMPLES, manifest, reference

from avdec import Audio, AVDecoder, preencode
from avdec._cli import main
from avdec._inspection.sheet_drawing import _DAMAGE, _FONT, _SOUND, _TEXT, _clock, _fitted
from avdec._inspection.waveform import Waveform


@pytest.fixture
def sheet(tmp_path):
    def run(*arguments):
        assert main(["sheet", *map(str, arguments), "-o", str(tmp_path / "new" / "out.png")]) == 0
        with Image.open(tmp_path / "new" / "out.png") as image:
            return np.asarray(image)

    return run


def find(picture, part):
    """The (y, x) of each place where `part` lies in `picture`."""
    windows = np.lib.stride_tricks.sliding_window_view(picture, part.shape)[:, :, 0]
    probe = np.unravel_index(part.sum(axis=-1).argmax(), part.shape[:2])
    places = np.argwhere((windows[:, :, probe[0], probe[1]] == part[probe]).all(axis=-1)).tolist()
    return [(y, x) for y, x in places if np.array_equal(windows[y, x], part)]


def label(text, picture):
    image = Image.new("RGB", (int(_FONT.getlength(text)), 20), tuple(picture[0, 0]))
    ImageDraw.Draw(image).text((0, 0), text, _TEXT, _FONT)
    return np.asarray(image)


def columns_with(color, picture):
    return np.flatnonzero((picture == color).all(axis=-1).any(axis=0))


def test_each_frame_stands_in_order_above_its_time(sheet):
    path = DATA / "h264_open_gop.mp4"
    picture = sheet(path, "--start", 1, "--end", 2, "--num", 4, "--width", 160, "--columns", 2)
    places = []
    for frame_index, time in (25, "0:01.00"), (33, "0:01.32"), (41, "0:01.64"), (49, "0:01.96"):
        ((y, x),) = find(picture, reference(path).frames[frame_index])
        assert find(picture, label(time, picture)) == [(y + 100, x)]
        places.append((y, x))
    assert places == sorted(places)
    assert len({x for _, x in places}) == 2


def test_the_first_tile_is_the_frame_on_screen_at_the_start(sheet):
    path = DATA / "h264_plain.mp4"
    assert find(
        sheet(path, "--start", 1.02, "--num", 1, "--width", 160), reference(path).frames[25]
    )


def test_tonemap_reaches_the_tiles(sheet):
    path = DATA / "hevc_hdr_pq.mkv"
    (mapped,) = AVDecoder(path, output="numpy").frames([0], layout="NHWC", tonemap=True).data
    flags = path, "--num", 1, "--width", mapped.shape[1]
    assert find(sheet(*flags, "--tonemap"), mapped)
    assert not find(sheet(*flags), mapped)


def test_the_waveform_shows_a_sound_at_its_time(sheet, tmp_path):
    sound = np.zeros((2, 12 * 8000), np.float32)
    sound[:, 9 * 8000 : 9 * 8000 + 20] = [[0.5], [-0.5]]  # their average would be silence
    options = {"frames": 12, "rate": 1, "audio": "pcm_s16le", "sample_rate": 8000}
    picture = sheet(write_video(tmp_path / "click.mov", sound=sound, **options))
    heights = (picture == _SOUND).all(axis=-1).sum(axis=0)
    first, last = columns_with(_SOUND, picture)[[0, -1]]
    assert (heights.argmax() - first) / (last - first) == pytest.approx(9 / 12, abs=0.002)


def test_a_waveform_from_pieces_equals_that_of_the_whole():
    samples = np.random.default_rng(0).uniform(-1, 1, (2, 1000)).astype(np.float32)
    waveform = Waveform(1, 9, 8)
    for first in range(0, 1000, 70):
        waveform.add(Audio(samples[:, first : first + 70], 100, first / 100, 70))
    by_second = samples.reshape(2, 10, 100)[:, 1:9]
    assert np.array_equal(waveform.lowest, by_second.min(axis=(0, 2)))
    assert np.array_equal(waveform.highest, by_second.max(axis=(0, 2)))


def test_the_peak_of_a_waveform_may_be_negative():
    waveform = Waveform(0, 2, 2)
    waveform.add(Audio(np.array([[0.25, -0.5]], np.float32), 2, 0, 2))
    assert waveform.peak() == 0.5


@pytest.mark.parametrize("row", manifest(), ids=lambda row: row["file"])
def test_every_awkward_file_is_drawn(sheet, row):
    picture = sheet(DATA / row["file"], "--num", 2, "--width", 32)
    assert bool(len(columns_with(_SOUND, picture))) == bool(int(row["audio_samples"]))


def test_a_damaged_frame_is_marked(sheet):
    path = DATA / "h264_blank_packet.mp4"
    assert len(columns_with(_DAMAGE, sheet(path, "--start", 1.9, "--end", 2.1)))
    assert not len(columns_with(_DAMAGE, sheet(path, "--end", 1.9, "--num", 4)))


def test_damaged_audio_is_marked_where_it_is(sheet, tmp_path):
    data = (DATA / "aac_priming.m4a").read_bytes()
    middle = len(data) // 2
    (tmp_path / "bad.m4a").write_bytes(data[:middle] + bytes(1000) + data[middle + 1000 :])
    picture = sheet(tmp_path / "bad.m4a")
    first, last = columns_with(_DAMAGE, picture)[[0, -1]] / picture.shape[1]
    assert 0.4 < first < last < 0.7


@pytest.mark.integration
def test_a_cache_entry_shows_its_stored_frames(sheet, tmp_path):
    preencode.run(
        SAMPLES / "pattern.mkv", tmp_path, audio_sample_rate=8000, nframes=4, num_workers=1
    )
    folder = tmp_path / "pattern"
    entry = preencode.load(folder)
    frames = entry.video.byte().permute(0, 2, 3, 1).numpy()
    picture = sheet(folder)
    assert [len(find(picture, frame)) for frame in frames] == [1] * 4
    assert find(picture, label(_clock(entry.seconds[1], 2), picture))
    assert len(columns_with(_SOUND, picture))

    (old := tmp_path / "old").mkdir()
    shutil.copy(folder / "video_inputs.pt", old)
    (old / "video_kwargs.json").write_text(json.dumps({"do_sample_frames": False, "fps": [2.0]}))
    picture = sheet(old / "video_inputs.pt")
    assert find(picture, frames[3]) and find(picture, label("0:01.50", picture))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["gone.mp4"], 1, "gone.mp4: No such file"),
        ([DATA / "manifest.tsv"], 1, "not a readable media file"),
        ([SAMPLES], 1, "not a cache entry"),
        ([SAMPLES / "sync.mp4", "--start", 9], 2, "nothing to draw"),
        ([SAMPLES / "sync.mp4", "--start", "nan"], 2, "--start"),
        ([SAMPLES / "sync.mp4", "--num", 0], 2, "--num"),
        ([SAMPLES / "sync.mp4", "--width", 60_000], 2, "too large"),
        ([SAMPLES / "sync.mp4", "-o", "video.mp4"], 2, "must end in .png"),
        (["out.png"], 2, "overwrite the input"),
    ],
)
def test_an_error_is_one_line_and_writes_nothing(
    arguments, status, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "out.png").write_text("kept")
    assert main(["sheet", "-o", "out.png", *map(str, arguments)]) == status
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


def test_a_title_is_ascii_and_keeps_its_end():
    assert _fitted("café\x1b\u65e5.mp4", 500) == r"cafe\x1b\u65e5.mp4"
    title = _fitted("folder/" * 100 + "clip.mp4", 500)
    assert title.startswith("...") and title.endswith("folder/clip.mp4")
    assert 480 < _FONT.getlength(title) <= 500


def test_times_round_before_they_are_split():
    assert [_clock(59.999, 2), _clock(3723.4, 0)] == ["1:00.00", "1:02:03"]
