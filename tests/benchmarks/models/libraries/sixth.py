"""The sixth set, again from libraries of which no other set has a model."""

import torch

from tests.benchmarks.models.libraries.inputs import (
    BATCH,
    SEQUENCE,
    first_result,
    fixed,
    images,
    lazily,
    sequences,
    signals,
    subject,
    tokens,
)

mobile, resnest, swin, video, uniformer, unet, toolbelt, geometry = lazily(
    "geffnet",
    "resnest.torch.resnet",
    "swin_transformer_pytorch",
    "timesformer_pytorch",
    "uniformer_pytorch",
    "unet",
    "pytorch_toolbelt.modules",
    "torchgeometry",
)
coca, linear, dct, sparsemax, kan, pitch, stoi = lazily(
    "coca_pytorch",
    "linear_attention_transformer",
    "torch_dct",
    "sparsemax",
    "kan.KANLayer",
    "torchfcpe.models",
    "torch_stoi",
)
policies, discrete, brain, frames = lazily(
    "tianshou.utils.net.common",
    "tianshou.utils.net.discrete",
    "braindecode.models",
    "torch_frame.nn",
)
saits, timesnet, decay, autoformer, fits = lazily(
    *(
        f"pypots.nn.modules.{n}"
        for n in ("saits", "timesnet", "grud", "autoformer", "fits")
    )
)


def _captioner():
    def make(batch, length):
        return torch.randint(1, 50, (batch, length)), torch.randn(batch, 5, 8)

    net = coca.CoCa(
        dim=8,
        num_tokens=50,
        unimodal_depth=1,
        multimodal_depth=1,
        image_dim=8,
        num_img_queries=4,
        dim_head=4,
        heads=2,
    )
    sizes = [(2, 12), (1, 5), (3, 37)]
    return subject(
        net, make, [SEQUENCE, BATCH], sizes, lambda net, t, x: net(t, image_tokens=x)
    )


def _volumes():
    def make(batch, depth):
        return (torch.rand(batch, 1, depth, 8, 8),)

    net = unet.UNet3D(num_encoding_blocks=2, out_channels_first_layer=4, padding=1)
    return subject(net, make, [{0: "batch", 2: "depth"}], [(2, 8), (1, 4), (3, 14)])


def _warped(_, x):
    turn = torch.tensor([[0.9, 0.1, 1], [-0.1, 0.9, 2], [0, 0, 1]])
    return geometry.warp_perspective(x, turn.expand(x.shape[0], 3, 3), (16, 16))


def _with_gaps(net, x):
    seen = (x > 0.2).float()
    return net(x * seen, seen)[:3]


def _decayed(net, x):
    seen = (x > 0.2).float()
    return net(x * seen, seen, 2 - seen, torch.zeros(3), x)[0]


def _waves(kind, **options):
    return fixed(
        getattr(brain, kind)(n_chans=4, n_outputs=2, n_times=256, **options), 4, 256
    )


MODELS = {
    "mixnet": lambda: images(mobile.create_model("mixnet_s"), least=64),
    "same_padded_mobilenet": lambda: images(
        mobile.create_model("tf_mobilenetv3_small_075"), least=64
    ),
    "resnest": lambda: images(
        resnest.ResNet(
            resnest.Bottleneck,
            [1] * 4,
            radix=2,
            avg_down=True,
            avd=True,
            deep_stem=True,
            stem_width=8,
        ),
        least=48,
    ),
    "shifted_windows": lambda: images(
        swin.SwinTransformer(
            hidden_dim=8,
            layers=(2,) * 4,
            heads=(1,) * 4,
            head_dim=4,
            window_size=2,
            downscaling_factors=(2, 2, 1, 1),
        ),
        8,
    ),
    "timesformer": lambda: fixed(
        video.TimeSformer(
            dim=8,
            num_frames=2,
            num_classes=3,
            image_size=16,
            patch_size=8,
            depth=1,
            heads=2,
            dim_head=8,
        ),
        2,
        3,
        16,
        16,
    ),
    "uniformer": lambda: fixed(
        uniformer.Uniformer(num_classes=3, dims=(8,) * 4, depths=(1,) * 4, dim_head=4),
        3,
        4,
        32,
        32,
    ),
    "valid_unet": lambda: images(
        unet.UNet2D(3, num_encoding_blocks=3, out_channels_first_layer=4), 4, least=60
    ),
    "unet_3d": _volumes,
    "squeeze_excitation": lambda: images(
        toolbelt.ChannelSpatialGate2dV2(8), channels=8
    ),
    "generalized_mean": lambda: images(toolbelt.GeneralizedMeanPooling2d()),
    "coordinates": lambda: images(toolbelt.AddCoords(with_r=True)),
    "perspective": lambda: images(None, call=_warped),
    "gaussian_blur": lambda: images(geometry.image.GaussianBlur((5, 5), (1.0, 1.0))),
    "captioner": _captioner,
    "linear_attention": lambda: tokens(
        linear.LinearAttentionTransformerLM(50, 16, 1, 64, heads=2)
    ),
    "cosine_transform": lambda: images(None, call=lambda _, x: dct.dct_2d(x, "ortho")),
    "sorted_sparsemax": lambda: sequences(sparsemax.Sparsemax(-1), 6),
    "spline_network": lambda: fixed(kan.KANLayer(4, 3), 4, call=first_result),
    "pitch_conformer": lambda: sequences(pitch.CFNaiveMelPE(8, 12, 16, 1, 2), 8),
    "intelligibility": lambda: signals(
        stoi.NegSTOILoss(10000, use_vad=False),
        length=8000,
        call=lambda net, x: net(x, x.cos()),
    ),
    "dueling_q": lambda: fixed(
        policies.Net(
            state_shape=6, action_shape=3, hidden_sizes=[8], dueling_param=({}, {})
        ),
        6,
        call=first_result,
    ),
    "recurrent_policy": lambda: sequences(
        policies.Recurrent(
            layer_num=1, state_shape=4, action_shape=3, hidden_layer_size=8
        ),
        4,
        first_result,
    ),
    "noisy_layer": lambda: fixed(discrete.NoisyLinear(6, 3), 6),
    "eegnet": lambda: _waves("EEGNet"),
    "shallow_eeg": lambda: _waves("ShallowFBCSPNet", final_conv_length="auto"),
    "eeg_conformer": lambda: _waves("EEGConformer"),
    "sleep_stager": lambda: _waves("SleepStagerChambon2018", sfreq=32),
    "excel_former": lambda: fixed(frames.ExcelFormerConv(8, 3, 2), 3, 8),
    "prompted_table": lambda: fixed(
        frames.TromptConv(8, 3, 2), 3, 8, call=lambda net, x: net(x, x[:, :2])
    ),
    "imputer": lambda: fixed(
        saits.BackboneSAITS(8, 3, 1, 8, 2, 4, 4, 8, 0, 0), 8, 3, call=_with_gaps
    ),
    "periods": lambda: fixed(timesnet.BackboneTimesNet(1, 16, 0, 2, 4, 4, 2), 16, 4),
    "decaying_gru": lambda: fixed(decay.BackboneGRUD(6, 3, 8), 6, 3, call=_decayed),
    "autocorrelation": lambda: fixed(
        autoformer.AutoformerEncoder(1, 8, 2, 8, 1, 5, 0), 16, 8, call=first_result
    ),
    "frequency_interpolation": lambda: fixed(
        fits.BackboneFITS(16, 3, 4, 4, False), 16, 3
    ),
    "inverse_cosine_transform": lambda: signals(
        None, length=64, call=lambda _, x: dct.idct(dct.dct(x) * 0.5)
    ),
}
