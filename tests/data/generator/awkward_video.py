"""One video for each kind of oddity found in real data sets."""

from .options import AAC, VP8, VP9, colour, retime, x264, x265
from .recipe import Recipe
from .sources import Pictures, Sound
from .steps import (
    append,
    blank_packet,
    drop_ts_packets,
    encode,
    remux,
    replace_bytes,
    truncate,
)

AV = (Pictures(), Sound())

RECIPES = (
    Recipe("h264_plain.mp4", "Control: no B-frames, constant rate", encode(x264("bframes=0"))),
    Recipe(
        "h264_b_pyramid_aac.mp4",
        "B-frames refer to other B-frames; 29.97 fps; AAC track",
        encode(f"{x264('b-pyramid=normal')} {AAC}", Pictures(120, "30000/1001"), Sound()),
    ),
    Recipe(
        "h264_open_gop.mp4",
        "Frames shown just before a keyframe are stored after it and need the previous GOP",
        encode(x264("open-gop=1")),
    ),
    Recipe(
        "h264_intra_refresh.mp4",
        "One real keyframe; later seek points only become clean after a refresh wave",
        encode(x264("intra-refresh=1:bframes=0:ref=1")),
    ),
    Recipe(
        "h264_interlaced_ac3.ts",
        "Interlaced (MBAFF) broadcast stream with AC-3; starts near 1.4 s, no index",
        encode(f"{x264('tff=1')} -flags +ildct -c:a ac3 -b:a 64k", Pictures(), Sound(48_000)),
    ),
    Recipe(
        "h264_10bit.mkv",
        "10-bit samples; 23.976 fps rounded to milliseconds; no frame count in the header",
        encode(x264(pixels="yuv420p10le"), Pictures(rate="24000/1001")),
    ),
    Recipe(
        "h264_444_full_range_bt709.mp4",
        "4:4:4 chroma, full range, BT.709 matrix",
        encode(f"{x264(pixels='yuv444p')} {colour('bt709', 'pc')}"),
    ),
    Recipe(
        "h264_single_gop.mp4",
        "200 frames hang on a single keyframe",
        encode(x264("keyint=infinite"), Pictures(200)),
    ),
    Recipe(
        "h264_variable_rate.mp4",
        "50 fps for 50 frames, then 10 fps",
        encode(f"{x264()} {retime('if(lt(N,50),N/50,1+(N-50)/10)')}"),
    ),
    Recipe(
        "h264_edit_list_cut.mp4",
        "Cut mid-GOP without re-encoding; an edit list hides the first keyframe and lead-in",
        encode(f"{x264()} {AAC}", Pictures(125), Sound(seconds=5)),
        remux(before="-ss 1.5"),
    ),
    Recipe(
        "h264_starts_at_10s.mp4",
        "An empty edit puts the first frame at 10 s",
        encode(f"{x264()} -output_ts_offset 10"),
    ),
    Recipe(
        "h264_clock_wraps.ts",
        "The 33-bit clock wraps mid-file, so FFmpeg reports a negative start",
        encode(f"{x264()} -output_ts_offset 95440.5"),
    ),
    Recipe(
        "h264_repeated_timestamps.mkv",
        "Every tenth frame has the timestamp of the frame before it",
        encode(x264("bframes=0")),
        remux("-bsf:v \"setts=ts='TS-40*eq(mod(N,10),9)'\""),
    ),
    Recipe(
        "h264_fragmented.mp4",
        "Fragmented: an empty sample table and no trailing index",
        encode(f"{x264()} {AAC} -movflags frag_keyframe+empty_moov+skip_trailer", *AV),
    ),
    Recipe(
        "h264_rotated_90.mov",
        "A display matrix asks for a quarter turn, as on phones",
        encode(x264()),
        remux("-metadata:s:v rotate=90"),
    ),
    Recipe("h264_raw_stream.h264", "No container, timestamps or index", encode(x264())),
    Recipe("h264_b_frames.avi", "B-frames in a container that stores no pts", encode(x264())),
    Recipe(
        "h264_aac_live.flv",
        "Live FLV capture with no duration or keyframe index",
        encode(f"{x264()} {AAC} -f flv -flvflags no_duration_filesize", *AV, piped=True),
    ),
    Recipe(
        "h264_size_changes.ts",
        "The picture shrinks from 160x96 to 128x80 at frame 48",
        encode(x264(), Pictures(48)),
        append(encode(f"{x264()} -s 128x80 -output_ts_offset 2", Pictures(52, first=48))),
    ),
    Recipe(
        "h264_joined_mid_gop.ts",
        "The capture begins mid-GOP, so its first packets give no frames",
        encode(x264(), Pictures(125)),
        drop_ts_packets(0, 0.1),
        damaged=True,
    ),
    Recipe(
        "h264_truncated.mp4",
        "The download stopped at 70%; the header still promises 100 frames",
        encode(f"{x264()} -movflags faststart"),
        truncate(0.7),
        damaged=True,
    ),
    Recipe(
        "h264_blank_packet.mp4",
        "One B-frame packet in the middle is all zeros",
        encode(x264()),
        blank_packet(51),
        damaged=True,
    ),
    Recipe("hevc_open_gop.mp4", "CRA keyframes with leading (RASL) pictures", encode(x265())),
    Recipe(
        "hevc_hdr_pq.mkv",
        "10-bit BT.2020 tagged with the PQ transfer curve",
        encode(
            f"{x265(pixels='yuv420p10le')} {colour('bt2020', 'tv')}"
            " -color_primaries bt2020 -color_trc smpte2084"
        ),
    ),
    Recipe(
        "vp9_alt_ref.webm",
        "Hidden alt-ref frames ride inside superframes",
        encode(f"{VP9} -auto-alt-ref 1 -lag-in-frames 16", two_pass=True),
    ),
    Recipe(
        "vp8_opus_browser.webm",
        "Like a browser recording: no duration, no cues, uneven frame times",
        encode(
            f"{VP8} {retime('N/25+0.015*sin(N)+0.3*gte(N,60)')} -c:a libopus -f webm -live 1",
            Pictures(),
            Sound(48_000),
            piped=True,
        ),
    ),
    Recipe(
        "av1_hidden_frames.mp4",
        "AV1 with frames that are decoded early and shown later",
        encode("-c:v libaom-av1 -pix_fmt yuv420p -cpu-used 8 -crf 35 -g 32"),
    ),
    Recipe(
        "mpeg4_b_frames.avi",
        "MPEG-4 ASP with B-frames and an MP3 track",
        encode("-c:v mpeg4 -q:v 7 -bf 2 -g 24 -c:a libmp3lame -b:a 64k", *AV),
    ),
    Recipe(
        "xvid_packed_b_frames.avi",
        "Two frames share one packet, followed by a placeholder packet",
        encode("-c:v libxvid -q:v 7 -bf 2 -g 24"),
    ),
    Recipe(
        "mpeg2_program_stream.mpg",
        "Open GOPs, MP2 sound, and many packets without a stored timestamp",
        encode("-c:v mpeg2video -q:v 8 -bf 2 -g 15 -c:a mp2 -b:a 64k -f vob", *AV),
    ),
    Recipe(
        "mjpeg_latin1_title.avi",
        "Full-range MJPEG whose title tag is not UTF-8",
        encode("-c:v mjpeg -pix_fmt yuvj422p -q:v 12 -metadata title=CafeX", Pictures(40, "10")),
        replace_bytes(b"CafeX", b"Caf\xe9\xff"),
    ),
    Recipe(
        "gif_uneven_delays.gif",
        "Palette frames painted over earlier ones, with uneven delays",
        encode(f"{retime('N/10+0.04*mod(N,2)')} -s 80x48", Pictures(32, "10")),
    ),
    Recipe(
        "prores_odd_height.mov",
        "10-bit 4:2:2 intra frames, 150x91",
        encode("-c:v prores_ks -profile:v 0 -q:v 16 -s 150x91", Pictures(32, "10")),
    ),
)
