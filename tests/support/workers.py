"""What spawned workers have to import by name."""


def read_frames(decoder, indices):
    return decoder.frames(indices, layout="NHWC").data


class SampledFrames:
    def __init__(self, decoder):
        self.decoder = decoder

    def __len__(self):
        return self.decoder.num_frames

    def __getitem__(self, frame_index):
        return self.decoder.frames([frame_index], layout="NHWC")
