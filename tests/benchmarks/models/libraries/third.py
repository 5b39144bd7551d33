"""The third set: more of vision, speech, graphs, signals and geometry."""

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

timm, vision, audio, speech, effects = lazily(
    "timm",
    "torchvision.transforms.v2.functional",
    "torchaudio.transforms",
    "torchaudio.models",
    "torchaudio.functional",
)
graphs, julius, nnaudio, piq = lazily(
    "torch_geometric.nn", "julius", "nnAudio.features", "piq"
)
cct, cvt, maxvit, nnunet = lazily(
    "vit_pytorch.cct",
    "vit_pytorch.cvt",
    "vit_pytorch.max_vit",
    "dynamic_network_architectures.architectures.unet",
)
autoint, afm, tab, zuko, ddpm = lazily(
    "torchfm.model.afi",
    "torchfm.model.afm",
    "tab_transformer_pytorch",
    "zuko.flows",
    "denoising_diffusion_pytorch",
)
yolo, sam, encodec, snn, entmax, performer = lazily(
    "ultralytics.nn.tasks",
    "segment_anything.modeling",
    "encodec.modules",
    "snntorch",
    "entmax",
    "performer_pytorch",
)


def _graph(layer):
    def make(nodes, edges):
        return torch.randn(nodes, 6), torch.randint(0, nodes, (2, edges))

    return subject(
        layer, make, [{0: "nodes"}, {1: "edges"}], [(10, 24), (5, 3), (40, 200)]
    )


def _denoiser():
    def make(batch, length):
        return torch.randn(batch, 3, length), torch.randint(0, 999, (batch,))

    axes = [{0: "batch", 2: "length"}, BATCH]
    return subject(
        ddpm.Unet1D(8, dim_mults=(1, 2)), make, axes, [(2, 16), (1, 8), (3, 40)]
    )


def _two_way():
    def make(batch, points):
        return torch.randn(batch, points, 16), torch.randn(batch, 16, 4, 4)

    sizes = [(2, 5), (1, 3), (3, 9)]
    return subject(
        sam.TwoWayTransformer(1, 16, 2, 16),
        make,
        [SEQUENCE, BATCH],
        sizes,
        lambda net, points, x: net(x, x.cos(), points),
    )


def _synapses(net, x):
    state = net.init_synaptic()
    for step in range(3):
        spikes, *state = net(x[:, step], *state)
    return spikes, state[1]


MODELS = {
    "smp_psp": lambda: segmenter("PSPNet", 8),
    "smp_manet": lambda: segmenter("MAnet", 32),
    "smp_segformer": lambda: segmenter("Segformer", 32),
    "timm_edgenext": lambda: images(
        timm.create_model("edgenext_xx_small", depths=(1, 1, 1, 1)), least=64
    ),
    "timm_ghostnet": lambda: images(timm.create_model("ghostnetv2_100"), 32, least=64),
    "timm_poolformer": lambda: images(
        timm.create_model("poolformer_s12"),
        least=64,
    ),
    "colour_jitter": lambda: images(
        None, call=lambda _, x: vision.adjust_hue(vision.adjust_contrast(x, 1.3), 0.1)
    ),
    "blur_and_rotate": lambda: images(
        None,
        call=lambda _, x: vision.rotate(
            vision.gaussian_blur(x, [5, 5]), 20.0, vision.InterpolationMode.BILINEAR
        ),
    ),
    "wav2vec2": lambda: signals(
        speech.wav2vec2_model(
            "group_norm",
            [(8, 10, 5), (8, 3, 2)],
            False,
            16,
            0.0,
            8,
            2,
            1,
            2,
            0.0,
            16,
            0.0,
            0.0,
            False,
            0.0,
            5,
        ),
        length=400,
        call=lambda net, x: net(x)[0],
    ),
    "deep_speech": lambda: sequences(
        speech.DeepSpeech(4, 8, 5), 4, lambda net, x: net(x[:, None])
    ),
    "lfcc": lambda: signals(
        audio.LFCC(n_filter=16, n_lfcc=8, speckwargs={"n_fft": 128})
    ),
    "deltas": lambda: signals(
        None,
        4,
        length=40,
        call=lambda _, x: effects.compute_deltas(effects.preemphasis(x)),
    ),
    "fft_convolve": lambda: signals(
        None,
        length=100,
        call=lambda _, x: effects.fftconvolve(x, x[:, :9].cos(), "same"),
    ),
    "pyg_transformer": lambda: _graph(graphs.TransformerConv(6, 4, heads=2)),
    "pyg_chebyshev": lambda: _graph(graphs.ChebConv(6, 4, 3)),
    "pyg_edge": lambda: _graph(graphs.EdgeConv(nn.Linear(12, 4))),
    "julius_lowpass": lambda: signals(julius.LowPassFilter(0.2, stride=2)),
    "nnaudio_gammatone": lambda: signals(
        nnaudio.Gammatonegram(16000, n_fft=256, n_bins=8, hop_length=64, verbose=False)
    ),
    "piq_haar": lambda: images(
        None, count=2, call=lambda _, a, b: piq.haarpsi(a, b, reduction="none")
    ),
    "piq_variation": lambda: images(
        None, call=lambda _, x: piq.total_variation(x, reduction="none")
    ),
    "compact_transformer": lambda: fixed(
        cct.CCT(
            16,
            16,
            n_conv_layers=1,
            kernel_size=3,
            num_layers=1,
            num_heads=2,
            num_classes=3,
        ),
        3,
        16,
        16,
    ),
    "convolutional_vit": lambda: images(
        cvt.CvT(
            num_classes=3,
            s1_emb_dim=8,
            s2_emb_dim=8,
            s3_emb_dim=8,
            s2_depth=1,
            s3_depth=1,
        )
    ),
    "max_vit": lambda: images(
        maxvit.MaxViT(num_classes=3, dim=8, dim_head=4, depth=(1,), window_size=2), 8
    ),
    "residual_nnunet": lambda: images(
        nnunet.ResidualEncoderUNet(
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
    "autoint": lambda: fields(
        autoint.AutomaticFeatureInteractionModel([5] * 3, 4, 8, 2, 1, (8,), (0, 0, 0)),
        3,
    ),
    "attentional_fm": lambda: fields(
        afm.AttentionalFactorizationMachineModel([5] * 3, 4, 4, (0, 0)), 3
    ),
    "feature_tokens": lambda: tables(
        tab.FTTransformer(
            categories=(5, 5, 5), num_continuous=4, dim=8, depth=1, heads=2
        )
    ),
    "zuko_mixture": lambda: fixed(
        zuko.GMM(4, components=3), 4, call=lambda net, x: net().log_prob(x)
    ),
    "ddpm_unet_1d": _denoiser,
    "yolo_segment": lambda: images(
        yolo.SegmentationModel("yolo11n-seg.yaml", verbose=False),
        32,
        least=64,
        call=lambda net, x: net(x)[0],
    ),
    "sam_two_way": _two_way,
    "encodec_decoder": lambda: signals(
        encodec.SEANetDecoder(dimension=8, n_filters=4, ratios=[4, 2], lstm=1),
        8,
        length=24,
    ),
    "snntorch_synaptic": lambda: fixed(snn.Synaptic(0.8, 0.7), 3, 6, call=_synapses),
    "sparsemax": lambda: sequences(entmax.Sparsemax(1), 4),
    "performer_lm": lambda: tokens(
        performer.PerformerLM(
            num_tokens=50,
            max_seq_len=64,
            dim=16,
            depth=1,
            heads=2,
            dim_head=8,
            auto_check_redraw=False,
        )
    ),
}
