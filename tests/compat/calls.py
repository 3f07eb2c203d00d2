"""The calls that go through a real library and its drop-in alike, with evaluate.py's names."""

DECORD = {
    "video": [
        "len(r)",
        "r.get_avg_fps()",
        "r.get_key_indices()",
        "r.get_frame_timestamp(range(len(r)))",
        "r.get_frame_timestamp(-1)",
        "[r[3], r[4], r[-1], r[np.int64(0)]]",
        "r[2:20:5]",
        "r.get_batch([n // 2, 1, 1, -2])",
        "r.get_batch(np.linspace(0, n - 1, 4))",
        "r.get_batch(torch.tensor([2, 5]))",
        "r.get_batch([])",
        "[r.next(), r.seek_accurate(n // 2), r.next(), r.skip_frames(2), r.next()]",
        "[r[5], r.seek(0), r.next(), r.get_batch([3, 7]), r.next()]",
        "[r[-1], r.next()]",
        "r[n]",
        "r.get_batch([-n - 1])",
        "r.seek(n)",
        "r.skip_frames(0)",
        "[len(r[0]), r[0].dtype, r[0].shape]",
        "[lib.bridge.set_bridge('torch'), r[0], r[:2], lib.bridge.reset_bridge(), r[0]]",
        "lib.VideoReader(io.BytesIO(data), lib.cpu(0), num_threads=-1)[1]",
        "near(lib.VideoReader(path, width=64, height=48)[1:3])",
        "near(lib.VideoReader(path, width=64)[1])",
    ],
    "audio": [
        "lib.AudioReader(path)[:]",
        "lib.AudioReader(path, mono=False).shape",
        "lib.AudioReader(io.BytesIO(data), mono=False).get_batch([5, -3, 5])",
        "[len(a := lib.AudioReader(path, mono=False)), a[7], a[100:4000:3], a.sample_rate]",
        # decord's resampled sound is a millisecond late.
        "near([(a := lib.AudioReader(path, sample_rate=16000)).shape[1], a[:].asnumpy().std()])",
        "near(lib.AudioReader(path).duration())",
        "lib.AudioReader(path)[10**9]",
    ],
    "layout": ["lib.AudioReader(path)[:]"],
    "once": [
        "lib.VideoReader(Minimal(data))[3]",
        "lib.AudioReader(Minimal(data))[:99]",
        "lib.VideoReader('file://' + path)[3]",
        "[(b := lib.bridge).bridge_out(a := r[0]), b.to_torch(a), b.bridge_in(a)]",
        "within(lib.bridge.use_torch(), lambda: lib.bridge.bridge_out(lib.nd.array([1, 2])))",
        "within(lib.bridge.use_torch(), lambda: lib.bridge.bridge_in(torch.arange(3)))",
        "[within(s := lib.bridge.use_torch(), r.next), within(s, r.next), r.next()]",
        "[lib.bridge.set_bridge('torch'), in_thread(r.next), r.next(), lib.bridge.reset_bridge()]",
        "[lib.bridge.from_torch(torch.ones(2)), lib.nd.from_dlpack(r[0].to_dlpack())]",
        "[a := lib.nd.empty((2,), 'int32').copyfrom([1.5, 2]), a.copyto(lib.cpu()), a.same_as(a)]",
        "[(a := lib.nd.array([1, 2])).__setitem__(slice(None), np.array([3, 4])), a]",
        "lib.nd.zerocopy_from_numpy(kept := np.arange(3)).asnumpy()",
        "lib.nd.array([1, 2]).copyfrom([1])",
        "lib.nd.array([1, 2]).__setitem__(0, 1)",
        "lib.nd.array([1, 2], lib.gpu())",
        "[repr(lib.nd.context('cuda', 1)), lib.cpu().exist, lib.gpu().exist, lib.cpu().sync()]",
        "lib.VideoReader(path + '.missing')",
        "lib.VideoReader(io.BytesIO(b'no video' * 100))",
        "lib.VideoReader(sound_path)",
        "lib.VideoReader(path, lib.gpu(0))",
        "lib.VideoReader(path, 'cpu')",
        "lib.AudioReader(silent_path)",
        "lib.AudioReader(path + '.missing')",
        "lib.bridge.set_bridge('jax')",
        "[lib.__version__, repr(lib.cpu(1)), lib.cpu(0) == lib.cpu(0), lib.logging.QUIET]",
        "[lib._ffi.base.DECORDError is lib.DECORDError, lib.nd.array([1.5, 2])]",
        "[len(a := lib.AVReader(path)), a[0], a[-2], a[10:14], a.get_batch([50, 3])]",
        "len(lib.AVReader(path)._AVReader__video_reader)",
    ],
}

TORCHCODEC = {
    "video": [
        "[len(r), r.stream_index, bool(r.cpu_fallback)]",
        "fields(m, 'width height num_frames codec pixel_format media_type time_base rotation')",
        "fields(m, 'color_space color_primaries color_transfer_characteristic')",
        "fields(m, 'begin_stream_seconds begin_stream_seconds_from_content')",
        "near(fields(m, 'duration_seconds end_stream_seconds average_fps'))",
        "[m.duration_seconds, m.end_stream_seconds, m.average_fps]",
        "V(path, seek_mode='approximate').metadata.average_fps",
        "m.average_fps_from_header",
        "[r[3], r[4], r[-1], r[np.int64(0)], r[2:20:5], r[3:3]]",
        "[r.get_frame_at(-2), r.get_frames_at([n // 2, 1, 1, -2])]",
        "r.get_frames_at(torch.tensor([2]))",
        "[r.get_frames_in_range(1, 12, 4), r.get_frames_in_range(-3, n + 9)]",
        "r.get_frames_played_at(r.get_frames_in_range(0, 20).pts_seconds)",
        "[r.get_frame_played_at(t0 + 0.31), r.get_frames_played_at([t0 + 0.93, t0])]",
        "r.get_frames_played_in_range(t0 + 0.11, t0 + 0.53)",
        "r.get_frames_played_in_range(*r.get_frames_at([2, 6]).pts_seconds.tolist())",
        "r.get_frames_played_in_range(t0 + 0.11, t0 + 0.11)",
        "[r.get_frames_played_in_range(t0 + 0.013, t0 + end, fps=4) for end in (0.05, 0.8, 0.9)]",
        "[len(r.get_all_frames()), r.get_all_frames(fps=1.3)]",
        "V(data, dimension_order='NHWC', num_ffmpeg_threads=0, device='cpu')[1:3]",
        "near(V(io.BytesIO(data), output_dtype=torch.float32)[1])",
        "near(V(torch.frombuffer(bytearray(data), dtype=torch.uint8), output_dtype='auto')[1])",
        "near(V(path, transforms=[T.Resize((48, 64))])[1:3])",
        "near(V(path, transforms=[T.CenterCrop((41, 50)), T.RandomCrop((20, 31))])[1])",
        "r[n]",
        "r.get_frames_at([-n - 1])",
        "r.get_frame_played_at(t0 - 1)",
        "r.get_frames_played_at([t0 + 999])",
        "r.get_frames_played_in_range(t0, t0 + 999)",
    ],
    "audio": [
        "[(a := A(path)).stream_index, fields(a.metadata, 'sample_rate num_channels codec')]",
        "fields(A(path).metadata, 'sample_format begin_stream_seconds media_type time_base')",
        "near(A(path).metadata.duration_seconds)",
        "A(path).get_all_samples()",
        "A(data, num_channels=1).get_all_samples()",
        "A(io.BytesIO(data), num_channels=2).get_all_samples()",
        "near(A(path, sample_rate=16000, num_channels=1).get_all_samples())",
        "near((a := A(path)).get_samples_played_in_range(t := first(a) + 0.31, t + 0.5))",
        "near(A(path).get_samples_played_in_range(first(A(path)) + 0.77))",
        "A(path).get_samples_played_in_range(0, 0)",
        "A(path).get_samples_played_in_range(999)",
        "A(path).get_samples_played_in_range(2, 1)",
    ],
    "layout": [
        f"A(path, num_channels={count}).get_all_samples().data" for count in (*range(1, 9), 15)
    ],
    "once": [
        "[V(Minimal(data))[3], A(Minimal(data)).get_all_samples(), V('file://' + path)[3]]",
        "V(Failing(data))",
        "V(open(path))",
        "A(io.StringIO())",
        "V(path, custom_frame_mappings=mappings_of(r)).get_frames_at([50, 3])",
        "V(path, custom_frame_mappings=mappings_of(r), seek_mode='approximate')",
        "V(path, custom_frame_mappings='{}')",
        "within(lib.decoders.set_cuda_backend('Beta'), lambda: V(path)[0])",
        "within(lib.decoders.set_cuda_backend('vaapi'), lambda: 0)",
        "[(d := lib.decoders).get_nvdec_cache_capacity(), d.set_nvdec_cache_capacity(3), "
        "d.get_nvdec_cache_capacity()]",
        "lib.decoders.set_nvdec_cache_capacity(-1)",
        "[repr(A(path).metadata).split(':')[:2], lib.version.__version__[:5]]",
        "r.get_frames_at([0.5])",
        "r.get_frames_at(np.linspace(0, 9, 3))",
        "[r.get_frames_at(np.arange(3)), r.get_frames_at(torch.tensor([1.7]))]",
        "r.get_frame_at(1.5)",
        "[r.get_frame_at(np.int32(1)), r.get_frame_at(torch.tensor(1))]",
        "r.get_frames_in_range(0, 2.0)",
        "r.get_frames_played_at(['soon'])",
        "r.get_frames_played_at([float('nan')])",
        "A(path).get_samples_played_in_range(1, 1.000001)",
        "A(path).get_samples_played_in_range(999, 999.000001)",
        "A(path).get_samples_played_in_range(-2, -1)",
        "A(path, num_channels=999).get_all_samples()",
        "[{**vars(s), 'pixel_aspect_ratio': 0, 'type': type(s).__name__} "
        "for s in lib.decoders.get_container_metadata(path).streams]",
        "near(fields(lib.decoders.get_container_metadata(path), "
        "'duration_seconds_from_header bit_rate_from_header'))",
        *(
            f"lib.decoders.decode_{kind.lower()}(image({kind!r}, {stored!r}), {options})"
            for kind, modes in [
                ("JPEG", "L RGB"),
                ("PNG", "1 L LA P RGB RGBA"),
                ("WEBP", "RGB"),
                ("GIF", "L RGB"),
            ]
            for stored in modes.split()
            for options in ("mode='unchanged', output_dtype='auto'", "output_dtype=torch.uint16")
        ),
        "near(lib.decoders.decode_avif(image('AVIF')))",
        "lib.decoders.decode_jpeg([image('JPEG'), image('JPEG', 'L')])",
        "lib.decoders.decode_jpeg(image('PNG'))",
        "lib.decoders.decode_image(b'no picture')",
        "lib.decoders.decode_image(image('PNG')[:90])",
        "lib.decoders.decode_image(path + '.missing')",
        "lib.decoders.decode_image(3)",
        "lib.decoders.decode_image(image('PNG'), mode=3)",
        "lib.decoders.decode_image(image('PNG'), output_dtype=torch.float32)",
        "[V(path, stream_index=0).stream_index, A(path, stream_index=1).stream_index]",
        "dataclasses.asdict(A(path).metadata)",
        "{**dataclasses.asdict(m), 'pixel_aspect_ratio': m.pixel_aspect_ratio or 1}",
        "[repr(r.get_frame_at(0)), repr(b := r.get_frames_at([1, 2])), b[0], [*b], len(b)]",
        "[[*r.get_frame_at(1)], [*A(path).get_samples_played_in_range(0, 0.1)]]",
        "[r[0].stride(), r[:2].stride(), r._get_key_frame_indices(), str(r.cpu_fallback)]",
        "near(V(path, transforms=[T.Resize((60, 80)), v2.RandomCrop(32), T.Resize((9, 24))])[:2])",
        "near(V(path, dimension_order='NHWC', transforms=[v2.Resize((60, 80)), "
        "v2.CenterCrop(31)])[1])",
        *(
            f"V(path, transforms=[{each}])"
            for each in [
                "v2.Resize(50)",
                "v2.Resize((5, 5), antialias=False)",
                "v2.RandomCrop(5, padding=1)",
                "v2.Resize((5, 5), v2.InterpolationMode.NEAREST)",
                "v2.Grayscale()",
                "T.RandomCrop((999, 9))",
                "T.CenterCrop((999, 9))",
            ]
        ),
        *(
            f"V(path, {wrong})"
            for wrong in [
                "stream_index=1",
                "stream_index=7",
                "dimension_order='CHW'",
                "seek_mode='fast'",
                "device='cuda'",
                "output_dtype=torch.int8",
                "num_ffmpeg_threads=None",
            ]
        ),
        "V(path + '.missing')",
        "V(b'no video' * 100)",
        "V(sound_path)",
        "V(3.5)",
        "A(silent_path)",
        "A(path, stream_index=0)",
        "A(path, num_channels=0)",
        "r['0']",
        "r[::-1]",
        "r.get_frames_in_range(5, 2)",
        "r.get_frames_played_in_range(1, 2, fps=0)",
        "lib.Frame(torch.zeros(2), 0, 0)",
        "lib.FrameBatch(torch.zeros(2, 3, 4, 4), torch.zeros(3), torch.zeros(3))",
        *(
            f"A(wav(2, {options})).get_all_samples()"
            for options in [
                "",
                "num_channels=1",
                "sample_rate=8000",
            ]
        ),
        *(
            f"A(wav({source}), num_channels={wanted}).get_all_samples()"
            for source, wanted in [
                (6, 1),
                (6, 2),
                (1, 2),
                (2, 6),
                (3, 1),
            ]
        ),
        "[lib.ffmpeg_major_version, lib._core.ffmpeg_major_version, lib.__version__[:5]]",
        "lib.decoders.WavDecoder(wav(2)).get_samples_played_in_range(0.1, 0.2)",
        *(
            f"[(c := lib.decoders.get_container_metadata({source})).best_audio_stream_index, "
            "c.best_video_stream_index, [fields(s, 'media_type codec') for s in c.streams]]"
            for source in ("path", "data", "silent_path", "sound_path")
        ),
        *(
            f"lib.decoders.decode_image(image({options}))"
            for options in [
                "'JPEG'",
                "'JPEG', 'L'",
                "'JPEG', orientation=6",
                "'PNG', 'RGBA'",
                "'PNG', 'P'",
                "'PNG', 'I;16'",
                "'PNG', count=2",
                "'WEBP'",
                "'GIF'",
                "'GIF', count=3",
            ]
        ),
        *(
            f"near(lib.decoders.decode_image(image('PNG', 'RGBA'), mode={mode}))"
            for mode in ("'gray'", "'GRAY_ALPHA'", "lib.decoders.ImageReadMode.RGBA", "'BGR'")
        ),
        "lib.encoders.AudioEncoder(torch.zeros(9, dtype=torch.int16), sample_rate=8000)",
        *(
            f"S.clips_at_{kind}_indices(r, {options})"
            for kind in ("random", "regular")
            for options in [
                "",
                "num_clips=3, num_frames_per_clip=4, num_indices_between_frames=3",
                *(
                    f"num_clips=2, num_frames_per_clip=5, num_indices_between_frames=2, "
                    f"sampling_range_start=-6, sampling_range_end=999, policy={policy!r}"
                    for policy in ("repeat_last", "wrap", "error", "pad")
                ),
                "num_frames_per_clip=130",
                "num_clips=0",
                "sampling_range_start=500",
                "sampling_range_start=9, sampling_range_end=-115",
            ]
        ),
        *(
            f"S.clips_at_{kind}, {options})"
            for kind in [
                "random_timestamps(r, num_clips=3",
                "regular_timestamps(r, seconds_between_clip_starts=0.7",
            ]
            for options in [
                "",
                "num_frames_per_clip=3, seconds_between_frames=0.25",
                *(
                    f"num_frames_per_clip=4, seconds_between_frames=0.21, sampling_range_end=9, "
                    f"sampling_range_start=3.6, policy={policy!r}"
                    for policy in ("repeat_last", "wrap", "error")
                ),
                "sampling_range_start=-1",
                "seconds_between_frames=0",
                "num_frames_per_clip=9, seconds_between_frames=1",
            ]
        ),
    ],
}
CALLS = {"decord": DECORD, "torchcodec": TORCHCODEC}
