"""Which frames Qwen-VL takes from a video, for `avdec.qwen` and the pre-encoder. No torch."""
