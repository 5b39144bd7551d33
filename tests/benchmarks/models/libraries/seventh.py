"""The seventh set, again from libraries of which no other set has a model."""

import torch

from tests.benchmarks.models.libraries.inputs import (
    first_result,
    fixed,
    images,
    lazily,
    sequences,
    signals,
    tokens,
)

edges, pixels, lines, pose, sketch = lazily(
    *(
        f"controlnet_aux.{n}"
        for n in (
            "hed",
            "pidi.model",
            "mlsd.models.mbv2_mlsd_large",
            "open_pose.model",
            "lineart",
        )
    )
)
documents, parsing, faces, landmarks, people = lazily(
    "doctr.models",
    "facexlib.parsing.bisenet",
    "facexlib.detection.retinaface",
    "face_alignment.models",
    "torchreid.reid.models",
)
xresnet, unet, text, values, policies, offline = lazily(
    "fastai.vision.models.xresnet",
    "fastai.vision.models.unet",
    "fastai.text.models",
    "pfrl.q_functions",
    "pfrl.nn",
    "d3rlpy.models.torch",
)
crepe, codec, bands, denoiser, beats = lazily(
    "torchcrepe",
    "dac.model",
    "bs_roformer",
    "denoiser.demucs",
    "beat_this.model.beat_tracker",
)
curated, tables, private, lora = lazily(
    "curated_transformers.models",
    "ctgan.synthesizers.ctgan",
    "opacus.layers",
    "loralib",
)
(spaces,) = lazily("gymnasium.spaces")
_SMALL = {"n_pieces": 50, "n_hidden_layers": 1, "hidden_width": 16}


def _document(name):
    return getattr(documents, name)(
        pretrained=False, pretrained_backbone=False, exportable=True
    )


def _logits(net, x):
    return net(x)["logits"]


def _last_layer(net, ids):
    mask = curated.module.AttentionMask(ids > 1)
    return net(ids, mask).last_hidden_layer_state


def _dynamic_unet():
    body = torch.nn.Sequential(*list(xresnet.xresnet18())[:6])
    return images(unet.DynamicUnet(body, 2, (32, 32)))


def _language_model(net, ids):
    net.reset()
    return net(ids)


def _decision(net, x):
    steps = torch.arange(x.shape[1]).expand(x.shape[0], -1)
    return net(x[..., :4], x[..., 4:6], x[..., 6:], steps, torch.ones_like(x[..., :1]))


def _decision_transformer():
    net = offline.ContinuousDecisionTransformer(
        encoder=offline.VectorEncoder((4,), [8]),
        position_encoding=offline.transformers.SimplePositionEncoding(8, 64),
        action_size=2,
        num_heads=2,
        context_size=40,
        num_layers=1,
        attn_dropout=0,
        resid_dropout=0,
        embed_dropout=0,
        activation=torch.nn.GELU(),
        embed_size=8,
    )
    return sequences(net, 7, _decision)


MODELS = {
    "holistic_edges": lambda: images(edges.ControlNetHED_Apache2()),
    "pixel_differences": lambda: images(pixels.pidinet()),
    "line_segments": lambda: images(lines.MobileV2_MLSD_Large(), 16, channels=4),
    "hand_pose": lambda: images(pose.handpose_model()),
    "line_art": lambda: images(sketch.Generator(3, 1, 1)),
    "binarizing_detector": lambda: images(
        _document("db_mobilenet_v3_large"), 32, call=_logits
    ),
    "fast_text_detector": lambda: images(_document("fast_tiny"), 32, call=_logits),
    "recurrent_recognizer": lambda: fixed(
        _document("crnn_mobilenet_v3_small"), 3, 32, 128, call=_logits
    ),
    "show_attend_read": lambda: fixed(
        _document("sar_resnet31"), 3, 32, 32, call=_logits
    ),
    "face_parser": lambda: images(parsing.BiSeNet(5), least=64),
    "retina_face": lambda: images(
        faces.RetinaFace("mobile0.25", device="cpu"), least=64
    ),
    "stacked_hourglass": lambda: images(landmarks.FAN(1), 64, least=64),
    "omni_scale": lambda: images(people.osnet_x0_25(pretrained=False), least=64),
    "part_based": lambda: images(people.pcb_p4(4, pretrained=False), least=64),
    "self_attending_resnet": lambda: images(xresnet.xse_resnext18(sa=True, c_in=3)),
    "dynamic_unet": _dynamic_unet,
    "awd_lstm": lambda: tokens(text.AWD_LSTM(50, 8, 8, 2), _language_model),
    "distributional_q": lambda: fixed(
        values.DistributionalDuelingDQN(3, 5, -1, 1),
        4,
        84,
        84,
        call=lambda net, x: net(x).greedy_actions,
    ),
    "quadratic_q": lambda: fixed(
        values.FCQuadraticStateQFunction(4, 2, 8, 1, spaces.Box(-1, 1, (2,))),
        4,
        call=lambda net, x: net(x).evaluate_actions(x[:, :2]),
    ),
    "running_normalizer": lambda: fixed(
        policies.EmpiricalNormalization(4, clip_threshold=5),
        4,
        call=lambda net, x: net(x, update=False),
    ),
    "decision_transformer": _decision_transformer,
    "quantile_q": lambda: fixed(
        offline.DiscreteIQNQFunction(offline.VectorEncoder((4,), [8]), 8, 3, 4, 4, 8),
        4,
        call=first_result,
    ),
    "crepe": lambda: fixed(crepe.Crepe("tiny"), 1024),
    "audio_codec": lambda: signals(
        codec.DAC(4, [2, 4], None, 16, [4, 2], 2, 8, 2),
        1,
        length=256,
        call=lambda net, x: net(x)["audio"],
    ),
    "band_split": lambda: signals(
        bands.BSRoformer(
            8,
            depth=1,
            time_transformer_depth=1,
            freq_transformer_depth=1,
            freqs_per_bands=(8, 9, 16),
            dim_head=4,
            heads=2,
            stft_n_fft=64,
            stft_hop_length=16,
            stft_win_length=64,
        ),
        length=256,
    ),
    "speech_denoiser": lambda: signals(
        denoiser.Demucs(hidden=4, depth=2), 1, length=256
    ),
    "beat_tracker": lambda: sequences(
        beats.BeatThis(transformer_dim=32, n_layers=1), 128
    ),
    "curated_llama": lambda: tokens(
        curated.LlamaDecoder(
            curated.LlamaConfig(
                **_SMALL,
                intermediate_width=16,
                n_query_heads=4,
                rotary_embedding_fraction=1.0,
                n_key_value_heads=2,
                dtype=torch.float32,
            )
        ),
        _last_layer,
    ),
    "curated_mpt": lambda: tokens(
        curated.MPTDecoder(
            curated.MPTConfig(**_SMALL, n_attention_heads=2, dtype=torch.float32)
        ),
        _last_layer,
    ),
    "curated_roberta": lambda: tokens(
        curated.RoBERTaEncoder(
            curated.RoBERTaConfig(
                **_SMALL, embedding_width=16, intermediate_width=16, n_attention_heads=2
            )
        ),
        _last_layer,
    ),
    "table_generator": lambda: fixed(tables.Generator(6, (8, 8), 4), 6),
    "private_lstm": lambda: sequences(
        private.DPLSTM(4, 6, batch_first=True), 4, first_result
    ),
    "private_attention": lambda: sequences(
        private.DPMultiheadAttention(8, 2, batch_first=True),
        8,
        lambda net, x: net(x, x, x)[0],
    ),
    "merged_lora": lambda: sequences(
        lora.MergedLinear(
            4, 12, 2, enable_lora=[True, False, True], merge_weights=False
        ),
        4,
    ),
    "convolutional_lora": lambda: images(
        lora.Conv2d(3, 4, 3, r=2, merge_weights=False)
    ),
}
