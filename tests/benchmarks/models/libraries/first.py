"""The first set: segmentation, audio, flows, tables, spikes and operators on fields."""

import torch
from torch import nn

from tests.benchmarks.models.libraries.inputs import (
    BATCH,
    SEQUENCE,
    fields,
    fixed,
    images,
    lazily,
    segmenter,
    sequences,
    signals,
    subject,
    tables,
    tokens,
)

timm, nnunet, vit, ddpm = lazily(
    "timm",
    "dynamic_network_architectures.architectures.unet",
    "vit_pytorch",
    "denoising_diffusion_pytorch",
)
flows, transforms, normals, zuko = lazily(
    "nflows.flows", "nflows.transforms", "nflows.distributions", "zuko.flows"
)
julius, nnaudio, librosa, encodec = lazily(
    "julius", "nnAudio.features", "torchlibrosa", "encodec.modules"
)
crf, msssim, piq, snn, neuralop = lazily(
    "torchcrf", "pytorch_msssim", "piq", "snntorch", "neuralop.models"
)
mamba, tcn, tab, rtdl, deepfm, xdeepfm = lazily(
    "mambapy.mamba",
    "pytorch_tcn",
    "tab_transformer_pytorch",
    "rtdl_revisiting_models",
    "torchfm.model.dfm",
    "torchfm.model.xdfm",
)
entmax, rotary, perceiver, egnn, efficient = lazily(
    "entmax",
    "rotary_embedding_torch",
    "perceiver_pytorch",
    "egnn_pytorch",
    "efficientnet_pytorch",
)


def _spikes(net, x):
    potential, spikes = net[1].init_leaky(), []
    for step in range(4):
        spike, potential = net[1](net[0](x[:, step]), potential)
        spikes.append(spike + potential)
    return torch.stack(spikes)


def _likelihood():
    def make(batch, length):
        return torch.randn(batch, length, 4), torch.randint(0, 4, (batch, length))

    sizes = [(2, 6), (1, 6), (5, 6)]
    model = crf.CRF(4, batch_first=True)
    return subject(
        model,
        make,
        [BATCH] * 2,
        sizes,
        lambda net, x, tags: net(x, tags, reduction="none"),
    )


def _denoiser():
    def make(batch, *sides):
        return torch.randn(batch, 3, *sides), torch.randint(0, 999, (batch,))

    axes = [{0: "batch", 2: "height", 3: "width"}, BATCH]
    return subject(
        ddpm.Unet(8, dim_mults=(1, 2)),
        make,
        axes,
        [(2, 16, 12), (1, 8, 24), (3, 20, 10)],
    )


def _points():
    def make(batch, count):
        return torch.randn(batch, count, 8), torch.randn(batch, count, 3)

    return subject(
        egnn.EGNN(8, num_nearest_neighbors=3),
        make,
        [SEQUENCE] * 2,
        [(2, 9), (1, 5), (3, 20)],
    )


def _flow(layer):
    flow = flows.Flow(
        transforms.CompositeTransform([layer, transforms.LULinear(4)]),
        normals.StandardNormal([4]),
    )
    return fixed(flow, 4, call=lambda net, x: net.log_prob(x))


MODELS = {
    "smp_unet": lambda: segmenter("Unet", 1),
    "smp_fpn": lambda: segmenter("FPN", 32),
    "smp_deeplab": lambda: segmenter("DeepLabV3Plus", 16),
    "timm_tf_efficientnet": lambda: images(timm.create_model("tf_efficientnet_lite0")),
    "timm_dynamic_vit": lambda: images(
        timm.create_model(
            "vit_tiny_patch16_224", depth=1, dynamic_img_size=True, dynamic_img_pad=True
        )
    ),
    "timm_condconv": lambda: fixed(
        timm.layers.CondConv2d(3, 4, padding=1, num_experts=2),
        3,
        8,
        8,
        call=lambda net, x: net(x, x.mean((2, 3))[:, :2]),
    ),
    "nnunet": lambda: images(
        nnunet.PlainConvUNet(
            3,
            2,
            (4, 8),
            nn.Conv2d,
            3,
            (1, 2),
            1,
            2,
            1,
            norm_op=nn.InstanceNorm2d,
            nonlin=nn.LeakyReLU,
        ),
        2,
    ),
    "simple_vit": lambda: fixed(
        vit.SimpleViT(
            image_size=16,
            patch_size=4,
            num_classes=3,
            dim=16,
            depth=1,
            heads=2,
            mlp_dim=16,
        ),
        3,
        16,
        16,
    ),
    "ddpm_unet": _denoiser,
    "nflows_affine": lambda: _flow(
        transforms.MaskedAffineAutoregressiveTransform(4, 8)
    ),
    "nflows_spline": lambda: _flow(
        transforms.MaskedPiecewiseRationalQuadraticAutoregressiveTransform(
            4, 8, tails="linear"
        )
    ),
    "zuko_maf": lambda: fixed(
        zuko.MAF(4, transforms=2), 4, call=lambda net, x: net().log_prob(x)
    ),
    "zuko_nsf": lambda: fixed(
        zuko.NSF(4, transforms=1), 4, call=lambda net, x: net().log_prob(x)
    ),
    "julius_resample": lambda: signals(julius.ResampleFrac(4, 3)),
    "julius_bands": lambda: signals(julius.SplitBands(16000, 3)),
    "nnaudio_mel": lambda: signals(
        nnaudio.MelSpectrogram(n_fft=256, n_mels=16, hop_length=64, verbose=False)
    ),
    "torchlibrosa_logmel": lambda: signals(
        nn.Sequential(
            librosa.Spectrogram(256, 64), librosa.LogmelFilterBank(n_fft=256, n_mels=16)
        )
    ),
    "encodec_encoder": lambda: signals(
        encodec.SEANetEncoder(dimension=8, n_filters=4, ratios=[4, 2], lstm=1), 1
    ),
    "crf_likelihood": _likelihood,
    "ssim": lambda: images(msssim.SSIM(1, size_average=False), count=2),
    "piq_gmsd": lambda: images(
        None, count=2, call=lambda _, a, b: piq.gmsd(a, b, reduction="none")
    ),
    "snntorch_leaky": lambda: fixed(
        nn.ModuleList([nn.Linear(6, 5), snn.Leaky(0.9, 0.3)]), 4, 6, call=_spikes
    ),
    "fourier_operator": lambda: images(
        neuralop.FNO(
            n_modes=(6, 6), in_channels=3, out_channels=1, hidden_channels=4, n_layers=1
        ),
        least=16,
    ),
    "mamba": lambda: fixed(mamba.Mamba(mamba.MambaConfig(8, 1)), 6, 8),
    "tcn": lambda: signals(tcn.TCN(3, [4, 4]), 3, length=32),
    "tab_transformer": lambda: tables(
        tab.TabTransformer(
            categories=(5, 5, 5),
            num_continuous=4,
            dim=8,
            depth=1,
            heads=2,
            mlp_act=nn.ReLU(),
        )
    ),
    "ft_transformer": lambda: tables(
        rtdl.FTTransformer(
            n_cont_features=4,
            cat_cardinalities=[5] * 3,
            d_out=1,
            **rtdl.FTTransformer.get_default_kwargs(1),
        ),
        lambda net, kinds, numbers: net(numbers, kinds),
    ),
    "deepfm": lambda: fields(
        deepfm.DeepFactorizationMachineModel([5] * 3, 4, (8,), 0), 3
    ),
    "xdeepfm": lambda: fields(
        xdeepfm.ExtremeDeepFactorizationMachineModel([5] * 3, 4, (8,), 0, (4, 4)), 3
    ),
    "entmax15": lambda: sequences(entmax.Entmax15(1), 4),
    "entmax_bisect": lambda: sequences(entmax.EntmaxBisect(n_iter=20), 4),
    "rotary": lambda: sequences(
        rotary.RotaryEmbedding(8), 16, lambda net, x: net.rotate_queries_or_keys(x)
    ),
    "perceiver_lm": lambda: tokens(
        perceiver.PerceiverLM(
            dim=8, num_tokens=50, max_seq_len=64, depth=1, num_latents=4, latent_dim=8
        )
    ),
    "egnn": _points,
    "efficientnet": lambda: images(
        efficient.EfficientNet.from_name(
            "efficientnet-b0", image_size=None, depth_coefficient=0.3
        )
    ),
}
