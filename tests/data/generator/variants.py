"""Videos from encoders that PyAV lacks. Tests write all other variants themselves."""

from .options import x264
from .recipe import Recipe
from .sources import Pictures, Sound
from .steps import encode

SHORT = Pictures(50)
SMALL = "-s 96x64"
AOM = f"-c:v libaom-av1 -cpu-used 8 -crf 40 -g 20 {SMALL}"
THEORA = f"-c:v libtheora -pix_fmt yuv420p -q:v 4 -g 12 {SMALL}"
XVID = f"-c:v libxvid -q:v 10 -g 12 {SMALL}"
VPX = f"-pix_fmt yuv420p -b:v 60k -g 24 -lag-in-frames 16 {SMALL}"
STUTTER = "-vf shuffleframes='0 1 1 1 4 5 6 6 8 9'"

RECIPES = (
    Recipe("aom_hidden_frames.mkv", "AV1 from libaom", encode(f"{AOM} -pix_fmt yuv420p", SHORT)),
    Recipe(
        "aom_forward_keyframes.mkv",
        "Keyframes are coded early, hidden, and shown later by show_existing_frame",
        encode(f"{AOM} -pix_fmt yuv420p -keyint_min 16 -g 16 -aom-params fwd-kf-dist=16", SHORT),
    ),
    Recipe(
        "aom_film_grain.mkv",
        "Grain is added on output, also to frames that are shown again",
        encode(f"{AOM} -pix_fmt yuv420p -aom-params film-grain-test=1", SHORT),
    ),
    Recipe(
        "aom_error_resilient.mkv",
        "Frames carry ids and the order of their references, and reset what is missing",
        encode(f"{AOM} -pix_fmt yuv420p -error-resilience default", SHORT),
    ),
    Recipe(
        "aom_12bit_422.mkv", "Professional profile", encode(f"{AOM} -pix_fmt yuv422p12le", SHORT)
    ),
    Recipe(
        "rav1e_switch_frames.mkv",
        "AV1 from rav1e, with switch frames",
        encode(
            f"-c:v librav1e -speed 10 -qp 140 -g 24 -pix_fmt yuv420p {SMALL}"
            " -rav1e-params low_latency=true:switch_frame_interval=8",
            SHORT,
        ),
    ),
    Recipe(
        "rav1e_pyramid.mkv",
        "AV1 from rav1e, reordered",
        encode(f"-c:v librav1e -speed 10 -qp 140 -g 24 -pix_fmt yuv420p {SMALL}", SHORT),
    ),
    Recipe(
        "vp8_alt_ref.webm",
        "Hidden alt-ref frames are packets of their own",
        encode(f"-c:v libvpx {VPX} -auto-alt-ref 1", SHORT, two_pass=True),
    ),
    Recipe(
        "vp9_layered_alt_ref.webm",
        "Several layers of hidden frames, some shown by show_existing_frame",
        encode(f"-c:v libvpx-vp9 {VPX} -auto-alt-ref 6 -cpu-used 2", SHORT, two_pass=True),
    ),
    Recipe(
        "theora_vorbis.ogv",
        "Ogg stamps pages, not packets",
        encode(f"{THEORA} -c:a libvorbis -q:a 0 -page_duration 300000", SHORT, Sound(8_000, 1, 2)),
    ),
    Recipe(
        "theora_repeated_frames.ogv",
        "A repeated picture is an empty packet",
        encode(f"{THEORA} {STUTTER}", SHORT),
    ),
    Recipe("xvid_packed.avi", "Packed B-frames, one at a time", encode(f"{XVID} -bf 1", SHORT)),
    Recipe(
        "xvid_qpel_gmc.avi",
        "Packed B-frames, quarter pixels and global motion; user data picks the IDCT",
        encode(f"{XVID} -bf 3 -flags +qpel+mv4 -gmc 1", SHORT),
    ),
    Recipe("xvid_no_b_frames.avi", "User data picks the IDCT", encode(f"{XVID} -bf 0", SHORT)),
    Recipe(
        "h264_cover_art_first.mp4",
        "Cover art beside video",
        encode(
            f"-filter_complex split[a][b];[a]trim=end_frame=1[c] -map [c] -map [b] {x264()} {SMALL}"
            " -c:v:0 mjpeg -pix_fmt:v:0 yuvj420p -disposition:v:0 attached_pic",
            SHORT,
        ),
    ),
)
