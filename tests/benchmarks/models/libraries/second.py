"""The second set: detection, codecs, wavelets, metrics, Gaussian processes and long attention."""

import torch
from torch import nn

from tests.benchmarks.models.libraries.inputs import (
    BATCH,
    IMAGE,
    first_result,
    fixed,
    images,
    lazily,
    sequences,
    signals,
    subject,
    tokens,
)

yolo, sam, clip, compress, layers = lazily(
    "ultralytics.nn.tasks",
    "segment_anything.modeling",
    "open_clip.transformer",
    "compressai.models",
    "compressai.layers",
)
audio, audio_models, unmix, snac = lazily(
    "torchaudio.transforms", "torchaudio.models", "openunmix.model", "snac"
)
ptwt, image_metrics, audio_metrics, metrics = lazily(
    "ptwt",
    "torchmetrics.functional.image",
    "torchmetrics.functional.audio",
    "torchmetrics.functional",
)
normflows, kernels, o3, ode = lazily(
    "normflows", "gpytorch.kernels", "e3nn.o3", "torchdiffeq"
)
linformer, performer, axial, nystrom, local = lazily(
    "linformer",
    "performer_pytorch",
    "axial_attention",
    "nystrom_attention",
    "local_attention",
)
ops, timm, vision = lazily("torchvision.ops", "timm", "torchvision.transforms.v2")


def _real_nvp():
    scale = normflows.nets.MLP([2, 8, 4])
    steps = [
        normflows.flows.AffineCouplingBlock(scale),
        normflows.flows.Permute(4, "swap"),
        normflows.flows.ActNorm(4),
    ]
    flow = normflows.NormalizingFlow(normflows.distributions.DiagGaussian(4), steps)
    flow.log_prob(torch.randn(64, 4))
    return fixed(flow, 4, call=lambda net, x: net.log_prob(x))


class _Field(nn.Linear):
    def forward(self, t, x):
        return super().forward(x).tanh() * (1 + t)


def _solved(net, x):
    return ode.odeint(net, x, torch.linspace(0, 1, 4), method="rk4")[-1]


def _rows(inner, width, call=None):
    return subject(
        inner, lambda n: (torch.randn(n, width),), [BATCH], [(6,), (2,), (40,)], call
    )


def _of_pairs(function):
    def make(batch, length):
        return torch.randn(batch, length), torch.randn(batch, length)

    axes = [{0: "batch", 1: "length"}] * 2
    return subject(
        None, make, axes, [(3, 40), (2, 17), (5, 300)], lambda _, a, b: function(a, b)
    )


def _warped():
    def make(batch, *sides):
        return torch.rand(batch, 3, *sides), torch.randn(batch, 18, *sides)

    return subject(
        ops.DeformConv2d(3, 4, 3, padding=1),
        make,
        [IMAGE] * 2,
        [(2, 8, 12), (1, 9, 7), (3, 20, 16)],
    )


MODELS = {
    "yolo_detect": lambda: images(
        yolo.DetectionModel("yolov8n.yaml", verbose=False),
        32,
        least=64,
        call=first_result,
    ),
    "yolo_classify": lambda: images(
        yolo.ClassificationModel("yolo11n-cls.yaml", verbose=False),
        1,
        least=64,
        call=first_result,
    ),
    "sam_encoder": lambda: fixed(
        sam.ImageEncoderViT(
            40,
            8,
            embed_dim=16,
            depth=2,
            num_heads=2,
            out_chans=8,
            use_rel_pos=True,
            window_size=3,
            global_attn_indexes=(1,),
        ),
        3,
        40,
        40,
    ),
    "clip_vision": lambda: fixed(
        clip.VisionTransformer(16, 4, 16, 1, 2, 2.0, output_dim=8), 3, 16, 16
    ),
    "clip_text": lambda: tokens(clip.TextTransformer(64, 50, 16, 2, 1, output_dim=8)),
    "hyperprior": lambda: images(
        compress.ScaleHyperprior(8, 8),
        64,
        least=64,
        call=lambda net, x: net(x)["likelihoods"]["z"],
    ),
    "gdn_attention": lambda: images(
        nn.Sequential(
            layers.ResidualBlockWithStride(3, 8),
            layers.AttentionBlock(8),
            layers.ResidualBlockUpsample(8, 4),
        )
    ),
    "mfcc": lambda: signals(
        audio.MFCC(n_mfcc=8, melkwargs={"n_fft": 256, "n_mels": 16})
    ),
    "resample": lambda: signals(audio.Resample(16000, 12000)),
    "conv_tasnet": lambda: signals(
        audio_models.ConvTasNet(2, 16, 8, 3, 8, 8, 2, 1), 1, length=256
    ),
    "conformer": lambda: sequences(
        audio_models.Conformer(8, 2, 8, 1, 5),
        8,
        lambda net, x: net(x, torch.full([x.shape[0]], x.shape[1]))[0],
    ),
    "wav2letter": lambda: signals(audio_models.Wav2Letter(5, "mfcc", 4), 4, length=64),
    "open_unmix": lambda: signals(unmix.OpenUnmix(9, 2, 8, 1), 2, 9, length=12),
    "snac_encoder": lambda: signals(
        snac.SNAC(
            encoder_dim=4,
            encoder_rates=[2, 4],
            decoder_dim=16,
            decoder_rates=[4, 2],
            attn_window_size=None,
            codebook_size=16,
            vq_strides=[2, 1],
            noise=False,
        ),
        1,
        length=256,
        call=lambda net, x: net.encoder(net.preprocess(x)),
    ),
    "wavelets": lambda: signals(
        None, length=64, call=lambda _, x: ptwt.wavedec(x, "db2", level=2)
    ),
    "wavelets_2d": lambda: images(
        None, call=lambda _, x: ptwt.waverec2(ptwt.wavedec2(x, "haar", level=1), "haar")
    ),
    "metric_ssim": lambda: images(
        None,
        count=2,
        call=lambda _, a, b: image_metrics.structural_similarity_index_measure(
            a, b, reduction="none"
        ),
    ),
    "metric_psnr": lambda: images(
        None,
        count=2,
        call=lambda _, a, b: image_metrics.peak_signal_noise_ratio(a, b, 1.0),
    ),
    "metric_si_snr": lambda: _of_pairs(
        audio_metrics.scale_invariant_signal_noise_ratio
    ),
    "metric_r2": lambda: _of_pairs(lambda a, b: metrics.r2_score(a.T, b.T)),
    "real_nvp": _real_nvp,
    "matern_kernel": lambda: _rows(
        kernels.ScaleKernel(kernels.MaternKernel()),
        3,
        lambda net, x: net(x, x.flip(0) + 1).to_dense(),
    ),
    "spherical_harmonics": lambda: _rows(
        None, 3, lambda _, x: o3.spherical_harmonics([0, 1, 2], x, True)
    ),
    "tensor_product": lambda: _rows(
        o3.FullyConnectedTensorProduct("1x0e+1x1o", "1x0e+1x1o", "2x0e+1x1o"),
        4,
        lambda net, x: net(x, x.cos()),
    ),
    "neural_ode": lambda: fixed(_Field(4, 4), 4, call=_solved),
    "linformer": lambda: fixed(linformer.Linformer(16, 12, 1, k=4, heads=2), 12, 16),
    "performer": lambda: sequences(
        performer.Performer(16, 1, 2, 8, auto_check_redraw=False), 16
    ),
    "axial_attention": lambda: images(
        axial.AxialAttention(4, heads=2, dim_index=1), channels=4, least=6
    ),
    "nystrom": lambda: sequences(
        nystrom.NystromAttention(16, 8, 2, num_landmarks=4, pinv_iterations=3), 16
    ),
    "local_attention": lambda: sequences(
        local.LocalAttention(4, causal=True, autopad=True),
        8,
        lambda net, x: net(x, x, x),
    ),
    "deformable": _warped,
    "timm_pvt": lambda: images(
        timm.create_model("pvt_v2_b0", depths=(1, 1, 1, 1)), least=64
    ),
    "timm_mobilevit": lambda: images(
        timm.create_model("mobilevitv2_050"), 32, least=64
    ),
    "timm_xcit": lambda: images(timm.create_model("xcit_nano_12_p16_224", depth=1)),
    "preprocessing": lambda: images(
        nn.Sequential(
            vision.Resize(24),
            vision.CenterCrop(16),
            vision.Normalize([0.5] * 3, [0.2] * 3),
        )
    ),
}
