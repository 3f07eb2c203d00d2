"""Ordinary, intact videos for the demo and the examples."""

from .options import AAC, x264, x265
from .recipe import Recipe
from .sources import COUNTER_HEIGHT, COUNTER_WIDTH, Counter, Filter, Sound
from .steps import encode

SIZE = "size=320x180"

# At each whole second the picture is white for one frame and a 1 kHz click sounds for as long.
# A bar that grows along the bottom keeps all frames different.
FLASHES = Filter(
    f"color=black:{SIZE}:rate=25:duration=4,format=yuv420p,"
    "geq=lum='if(gt(Y,164),if(lt(X,3*(N+1)),160,60),if(mod(N,25),16,235))':cb=128:cr=128"
)
CLICKS = Filter("aevalsrc='0.8*sin(2*PI*1000*t)*lt(mod(n,48000),1920)':s=48000:d=4")

# The counter covers testsrc2's own, whose small digits an encoder copies from neighbouring frames.
# That looks like a wrong frame, so the counter's corner is also given more bits.
WITH_COUNTER = f"-filter_complex overlay,addroi=0:0:{COUNTER_WIDTH}:{COUNTER_HEIGHT}:-0.2"

RECIPES = (
    Recipe(
        "sync.mp4",
        "H.264 and AAC: a flash and a click at every whole second",
        encode(f"{x264()} {AAC} -movflags faststart", FLASHES, CLICKS),
    ),
    Recipe(
        "pattern.mkv",
        "HEVC and Opus: each frame shows its number",
        encode(
            f"{WITH_COUNTER} {x265()} -crf 32 -c:a libopus -b:a 32k",
            Filter(f"testsrc2={SIZE}:rate=30:duration=5"),
            Counter(150, rate=30),
            Sound(48_000, 2, seconds=5),
        ),
    ),
    Recipe(
        "more/fractal.webm",
        "VP9 without sound",
        encode(
            "-c:v libvpx-vp9 -pix_fmt yuv420p -b:v 100k -cpu-used 5 -g 48 -t 4",
            Filter(f"mandelbrot={SIZE}:rate=24:maxiter=200"),
        ),
    ),
    Recipe(
        "more/counter.avi",
        "MPEG-4 and MP3",
        encode(
            "-c:v mpeg4 -q:v 9 -bf 2 -g 24 -c:a libmp3lame -b:a 48k",
            Filter(f"testsrc={SIZE}:rate=25:duration=3"),
            Sound(seconds=3),
        ),
    ),
)
