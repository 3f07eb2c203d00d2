"""Qwen-VL's real processors and models, with a tokenizer of bytes and tiny random weights."""

import torch

MARKS = ["vision_start", "vision_end", "image_pad", "video_pad", "im_start", "im_end", "endoftext"]
TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% for part in message.content %}"
    "{% if part.type == 'video' %}<|vision_start|><|video_pad|><|vision_end|>"
    "{% else %}{{ part.text }}{% endif %}"
    "{% endfor %}<|im_end|>{% endfor %}"
)
# The manual's model. transformers takes a folder of this name in place of the download.
QWEN3_NAME = "Qwen/Qwen3-VL-2B-Instruct"
PATCH_SIZES = {"Qwen2VL": 14, "Qwen2_5_VL": 14, "Qwen3VL": 16}


def make_processor(family):
    import tokenizers
    import transformers

    pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    words = sorted(pre_tokenizer.alphabet())
    inner = tokenizers.Tokenizer(tokenizers.models.BPE({w: n for n, w in enumerate(words)}, []))
    inner.pre_tokenizer = pre_tokenizer
    inner.add_special_tokens([f"<|{mark}|>" for mark in MARKS])
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=inner, pad_token="<|endoftext|>"
    )
    video = "Qwen3VLVideoProcessor" if family == "Qwen3VL" else "Qwen2VLVideoProcessor"
    return getattr(transformers, f"{family}Processor")(
        image_processor=transformers.Qwen2VLImageProcessor(patch_size=PATCH_SIZES[family]),
        tokenizer=tokenizer,
        video_processor=getattr(transformers, video)(),
        chat_template=TEMPLATE,
    )


def make_model(family, processor):
    import transformers

    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]}
    text = {
        "vocab_size": len(processor.tokenizer),
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "rope_parameters": rope,
        "bos_token_id": None,
        "eos_token_id": None,
    }
    vision = {"depth": 2, "hidden_size": 32, "intermediate_size": 64, "num_heads": 2}
    vision |= {"out_hidden_size": 32, "patch_size": PATCH_SIZES[family]}
    vision["deepstack_visual_indexes" if family == "Qwen3VL" else "fullatt_block_indexes"] = [1]
    id_of = processor.tokenizer.convert_tokens_to_ids
    ids = {f"{mark.removesuffix('_pad')}_token_id": id_of(f"<|{mark}|>") for mark in MARKS[:4]}
    config = getattr(transformers, f"{family}Config")(text_config=text, vision_config=vision, **ids)
    torch.manual_seed(0)
    return getattr(transformers, f"{family}ForConditionalGeneration")(config).eval()


def as_patches(frames, side, merge=2, group=2):
    """The order of Qwen's processors, for a tensor (N, 3, H, W)."""
    frames = torch.cat([frames, *[frames[-1:]] * (-len(frames) % group)])
    _, _, height, width = frames.shape
    rows, columns = height // side // merge, width // side // merge
    blocks = frames.reshape(-1, group, 3, rows, merge, side, columns, merge, side)
    return blocks.permute(0, 3, 6, 4, 7, 2, 1, 5, 8).reshape(-1, 3 * group * side**2)
