"""One sound file for each kind of oddity found in real data sets."""

from .options import AAC
from .recipe import Recipe
from .sources import Pictures, Sound
from .steps import encode, set_wav_sizes, truncate

COVER = "-map 0:a -map 1:v -disposition:v attached_pic"

RECIPES = (
    Recipe(
        "mp3_gapless.mp3",
        "The header gives encoder delay and padding, so the first sample is not at time 0",
        encode("-c:a libmp3lame -b:a 96k", Sound(channels=2)),
    ),
    Recipe(
        "mp3_vbr_no_header.mp3",
        "Variable bit rate without a Xing header: duration and seek positions are guesses",
        encode("-c:a libmp3lame -q:a 6 -write_xing 0", Sound(seconds=8)),
    ),
    Recipe(
        "mp3_cover_art.mp3",
        "Cover art appears as a video stream; low bit rate leans on the bit reservoir",
        encode(f"{COVER} -c:a libmp3lame -b:a 24k -c:v mjpeg", Sound(22_050), Pictures(1)),
    ),
    Recipe(
        "mp3_truncated.mp3",
        "Cut mid-frame at 60%; the header still promises 6 s",
        encode("-c:a libmp3lame -q:a 5", Sound(seconds=6)),
        truncate(0.6),
        damaged=True,
    ),
    Recipe(
        "aac_priming.m4a",
        "An edit list hides 1024 priming samples; the last frame is padded",
        encode(AAC, Sound(channels=2)),
    ),
    Recipe(
        "aac_noise_substitution.m4a",
        "Some bands are filled from a random generator whose state depends on earlier packets",
        encode("-c:a aac -b:a 32k -aac_pns 1", Sound()),
    ),
    Recipe("aac_adts.aac", "Bare ADTS frames: no index, priming not marked", encode(AAC, Sound())),
    Recipe(
        "opus_pre_skip.opus",
        "312 samples of pre-skip; the decoder needs a run-up after a seek",
        encode("-c:a libopus -b:a 48k", Sound(48_000, 2)),
    ),
    Recipe(
        "vorbis_overlap.ogg",
        "Overlapping blocks; the first packet after a seek gives no samples",
        encode("-c:a libvorbis -q:a 2", Sound(channels=2)),
    ),
    Recipe(
        "flac_unknown_length.flac",
        "Written to a pipe, so the header says 0 samples",
        encode("-sample_fmt s16 -f flac", Sound(16_000), piped=True),
    ),
    Recipe("wav_plain.wav", "Control: 16-bit mono PCM", encode("-c:a pcm_s16le", Sound(16_000))),
    Recipe(
        "wav_24bit_extensible.wav",
        "24-bit stereo with a WAVE_FORMAT_EXTENSIBLE header",
        encode("-c:a pcm_s24le", Sound(8_000, 2)),
    ),
    Recipe(
        "wav_size_zero.wav",
        "Streamed: the RIFF and data sizes are 0",
        encode("-c:a pcm_s16le", Sound(16_000)),
        set_wav_sizes(0),
    ),
    Recipe(
        "wav_size_ffffffff.wav",
        "Streamed: the RIFF and data sizes are 0xFFFFFFFF",
        encode("-c:a pcm_s16le", Sound(16_000)),
        set_wav_sizes(0xFFFF_FFFF),
    ),
)
