"""Writes the files that programs.py reads, into the current folder. It needs an ffmpeg command."""

import subprocess
import wave

import av
import numpy as np
from huggingface_hub import hf_hub_download
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from piper import PiperVoice

SENTENCE = "The quick brown fox jumps over the lazy dog."
_VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
_PICTURES = "-f lavfi -i testsrc2=640x480:30:10,noise=alls=4:allf=t"
_TONES = "-f lavfi -i aevalsrc=0.3*sin(900*t+t*t)|0.2*sin(2000*t):s=44100:d=60"


def ffmpeg(arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *arguments.split()], check=True)


def write_speech():
    hf_hub_download("rhasspy/piper-voices", f"{_VOICE}.json")
    with wave.open("speech.wav", "wb") as file:
        PiperVoice.load(hf_hub_download("rhasspy/piper-voices", _VOICE)).synthesize_wav(
            SENTENCE, file
        )
    ffmpeg("-i video.mp4 -i speech.wav -map 0:v -map 1 -c:v copy -ac 2 -ar 48000 speech.mp4")


def write_robot_data(name, frames_in_episode):
    def feature(channels, **more):
        names = ["height", "width", "channels"]
        return {"dtype": "video", "shape": (480, 640, channels), "names": names, **more}

    features = {"observation.top": feature(3)}
    if name == "depth":
        features["observation.depth"] = feature(1, info={"is_depth_map": True})
    dataset = LeRobotDataset.create(f"local/{name}", 30, features, name)
    with av.open("video.mp4") as container:
        frames = container.decode(video=0)
        for _ in range(2):
            for _ in range(frames_in_episode):
                picture = next(frames).to_ndarray(format="rgb24")
                millimetres = 500 + picture[..., :1].astype(np.uint16) * 9
                item = dict(zip(features, (picture, millimetres), strict=False))
                dataset.add_frame(item | {"task": "look"})
            dataset.save_episode()
    dataset.finalize()


if __name__ == "__main__":
    ffmpeg(f"{_PICTURES} {_TONES} -t 10 -c:v libx264 -pix_fmt yuv420p video.mp4")
    ffmpeg(f"{_TONES} -sample_fmt s16 song.flac")
    ffmpeg("-i video.mp4 -frames:v 1 photo.jpg")
    write_speech()
    write_robot_data("rgb", 30)
    write_robot_data("depth", 12)
