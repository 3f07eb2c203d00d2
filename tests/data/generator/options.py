"""Pieces of ffmpeg command lines."""

AAC = "-c:a aac -b:a 64k -aac_pns 0"
VP8 = "-c:v libvpx -pix_fmt yuv420p -b:v 120k -g 30"
VP9 = "-c:v libvpx-vp9 -pix_fmt yuv420p -b:v 100k -cpu-used 4 -g 40"


def x264(params: str = "", pixels: str = "yuv420p") -> str:
    """Options for H.264 with three B-frames and a keyframe every 24, unless `params` differ."""
    base = "keyint=24:scenecut=0:bframes=3:b-adapt=0"
    return f"-c:v libx264 -crf 27 -pix_fmt {pixels} -x264-params {base}:{params}".rstrip(":")


def x265(params: str = "", pixels: str = "yuv420p") -> str:
    """Options for open-GOP HEVC with a keyframe every 24, unless `params` differ."""
    base = "log-level=none:pools=none:frame-threads=1:keyint=24:scenecut=0:bframes=4:b-adapt=0"
    return f"-c:v libx265 -crf 27 -pix_fmt {pixels} -x265-params {base}:{params}".rstrip(":")


def retime(seconds: str) -> str:
    """Options that show frame N at the time given by an ffmpeg expression."""
    timing = f"settb=1/1000,setpts='({seconds})/TB'"
    return f'-vf "{timing}" -fps_mode passthrough -enc_time_base:v 1/1000'


def colour(matrix: str, levels: str) -> str:
    """Options that convert with, and tag, a colour matrix and range ("tv" or "pc")."""
    tag = {"bt2020": "bt2020nc", "bt601": "smpte170m"}.get(matrix, matrix)
    convert = f"scale=out_color_matrix={matrix}:out_range={levels}"
    return f"-vf {convert} -colorspace {tag} -color_range {levels}"
