"""Where LeRobot and transformers look to see whether torchcodec has found FFmpeg."""

import av

ffmpeg_major_version: int = av.library_versions["libavcodec"][0] - 54
