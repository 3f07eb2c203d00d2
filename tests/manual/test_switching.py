"""The pages on switching to avdec run as they are printed."""

import pytest
from support.manual import run_page

import avdec

pytestmark = pytest.mark.integration


def test_the_page_on_migration(readers_folder):
    run = run_page("docs/migration.md")
    assert "avdec.compat.decord" in run.printed["Use the drop-ins"]
    theirs = run.names["decord"].VideoReader("clip.mp4").get_batch([0, 50]).asnumpy()
    assert (run.after["From decord"]["frames"] == theirs).all()
    assert run.names["clips"][0].equal(run.names["d"].frames(range(10, 13)).data)


def test_the_page_on_integrations(readers_folder, register_transformers):
    import lhotse

    with lhotse.audio_backend(lhotse.get_current_audio_backend()):  # which puts it back
        names = run_page("docs/integrations.md").names
        assert isinstance(lhotse.get_current_audio_backend(), avdec.lhotse.AvdecBackend)
    assert names["batch"].audio.data.any(dim=2).flatten().tolist() == [True, False, True, False]
    data = (readers_folder / "clip.mp4").read_bytes()
    assert isinstance(names["TaskEncoder"].decoder.decode("clip.mp4", data), avdec.AVDecoder)
