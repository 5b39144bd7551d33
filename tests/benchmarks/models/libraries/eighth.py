"""The eighth set, again from libraries of which no other set has a model."""

import torch

from tests.benchmarks.models.libraries.inputs import (
    BATCH,
    called_once,
    fixed,
    images,
    lazily,
    sequences,
    signals,
    subject,
)

quakes, genome, vision, graphs, wavelets = lazily(
    "seisbench.models",
    "enformer_pytorch",
    "holocron.models",
    "pykeen.nn.modules",
    "pytorch_wavelets",
)
fusion, basis, selection = lazily(
    "pytorch_forecasting.models.temporal_fusion_transformer.sub_modules",
    "pytorch_forecasting.models.nbeats.sub_modules",
    "pytorch_tabular.models.common.layers",
)
inception, rocket, patches, attending = lazily(
    *(
        f"tsai.models.{n}"
        for n in ("InceptionTime", "MINIROCKET_Pytorch", "PatchTST", "RNN_FCN")
    )
)
outliers, flows, quantized, diffusion, watermark = lazily(
    "deepod.core.networks.base_networks",
    "pythae.models.normalizing_flows",
    "brevitas.nn",
    "k_diffusion.models",
    "audioseal.libs.audiocraft.modules.seanet",
)
recommending, robots, anomalies, maps, augmenting = lazily(
    "recbole.model.layers",
    "robomimic.models.base_nets",
    "anomalib.models.image.draem.torch_model",
    "anomalib.models.image.stfpm.anomaly_map",
    "ttach",
)
survival, hazards = lazily("torchtuples.practical", "pycox.models.utils")


def _triples(net, *shape, call=None):
    return fixed(net, 3, *shape, call=call or (lambda net, x: net(*x.unbind(1))))


def _sequence_of_bases():
    net = genome.Enformer.from_hparams(
        dim=24,
        depth=1,
        heads=2,
        output_heads={"human": 3},
        target_length=2,
        num_downsamples=3,
        dim_divisible_by=2,
        attn_dim_key=4,
    )
    sizes = [(2, 64), (1, 40), (3, 131)]
    return subject(
        net,
        lambda *size: (torch.randint(0, 5, size),),
        [{0: "batch", 1: "length"}],
        sizes,
    )


def _interests():
    def make(batch):
        return torch.randn(batch, 6, 4), torch.randint(1, 7, (batch,))

    net = recommending.SequenceAttLayer(torch.arange(6)[None], [16, 8])
    return subject(
        net, make, [BATCH] * 2, [(4,), (1,), (9,)], lambda net, x, n: net(x[:, 0], x, n)
    )


def _anomaly_map(net, x):
    teacher, student = (
        {"a": y[..., ::2, ::2], "b": y[..., ::4, ::4]} for y in (x, x.cos())
    )
    return net(
        teacher_features=teacher, student_features=student, image_size=x.shape[-2:]
    )


def _denoised(net, x):
    return net(x, x.mean((1, 2, 3)))


def _quantized_network():
    return torch.nn.Sequential(
        quantized.QuantConv2d(3, 4, 3, weight_bit_width=4),
        quantized.QuantReLU(bit_width=4),
        quantized.QuantConv2d(4, 2, 1),
    )


MODELS = {
    "phase_picker": lambda: fixed(quakes.PhaseNet(), 3, 3001),
    "earthquake_transformer": lambda: fixed(
        quakes.EQTransformer(in_samples=1000, lstm_blocks=1), 3, 1000
    ),
    "phase_detector": lambda: fixed(quakes.GPD(), 3, 400),
    "enformer": _sequence_of_bases,
    "rexnet": lambda: images(vision.rexnet1_0x(), least=64),
    "selective_kernels": lambda: images(vision.sknet50(), least=64),
    "full_scale_unet": lambda: images(
        vision.segmentation.UNet3p([4, 8, 16], num_classes=2), 4
    ),
    "rotations_of_entities": lambda: _triples(
        graphs.RotatEInteraction(),
        4,
        2,
        call=lambda net, x: net(*torch.view_as_complex(x).unbind(1)),
    ),
    "holographic_entities": lambda: _triples(graphs.HolEInteraction(), 8),
    "convolved_entities": lambda: _triples(graphs.ConvKBInteraction(0, 8, 4), 8),
    "wavelet_pyramid": lambda: images(wavelets.DWTForward(2, "db2", "symmetric")),
    "dual_tree": lambda: images(wavelets.DTCWTForward(J=2)),
    "interpretable_attention": lambda: sequences(
        fusion.InterpretableMultiHeadAttention(2, 8), 8, lambda net, x: net(x, x, x)
    ),
    "gated_residual": lambda: sequences(fusion.GatedResidualNetwork(8, 6, 4), 8),
    "seasonal_basis": lambda: fixed(
        basis.NBEATSSeasonalBlock(8, backcast_length=12, forecast_length=4), 12
    ),
    "oblivious_trees": lambda: fixed(called_once(selection.ODST(6, 4, 2), 6), 6),
    "gated_features": lambda: fixed(selection.GatedFeatureLearningUnit(6, 2), 6),
    "inception_time": lambda: signals(
        inception.InceptionTime(3, 2, nf=4), 3, length=64
    ),
    "mini_rocket": lambda: fixed(
        called_once(rocket.MiniRocket(3, 2, 32, num_features=168), 3, 32), 3, 32
    ),
    "patched_series": lambda: fixed(
        patches.PatchTST(3, 3, 32, 8, n_layers=1, d_model=16, d_ff=16), 3, 32
    ),
    "lstm_with_convolutions": lambda: fixed(attending.MLSTM_FCN(3, 2, 32), 3, 32),
    "series_outliers": lambda: sequences(outliers.TCNnet(3, "8,8", 4), 3),
    "inverse_autoregressive": lambda: fixed(
        flows.IAF(flows.IAFConfig(input_dim=(4,), hidden_size=8)),
        4,
        call=lambda net, x: net(x).out,
    ),
    "radial_flow": lambda: fixed(
        flows.RadialFlow(flows.RadialFlowConfig(input_dim=(4,))),
        4,
        call=lambda net, x: net(x).log_abs_det_jac,
    ),
    "four_bits": lambda: images(_quantized_network()),
    "karras_unet": lambda: images(
        diffusion.ImageDenoiserModelV1(3, 8, [1, 1], [32, 64], [False, True]),
        2,
        least=8,
        call=_denoised,
    ),
    "filtered_upsampling": lambda: images(
        diffusion.image_v1.layers.Upsample2d(),
    ),
    "multi_task_survival": lambda: fixed(
        survival.MLPVanilla(6, [8], 5),
        6,
        call=lambda net, x: hazards.pad_col(net(x)).softmax(1).cumsum(1),
    ),
    "watermark_detector": lambda: signals(
        watermark.SEANetEncoderKeepDimension(
            dimension=8,
            n_filters=4,
            n_residual_layers=1,
            ratios=[4, 2],
            lstm=1,
            output_dim=4,
        ),
        1,
        length=256,
    ),
    "attended_history": _interests,
    "filter_recommender": lambda: fixed(
        recommending.LightTransformerEncoder(1, 2, 3, 8, 12, 8, 0, 0),
        12,
        8,
        call=lambda net, x: net(x, x[0].cos())[-1],
    ),
    "spatial_softmax": lambda: fixed(robots.SpatialSoftmax((4, 6, 6), 3), 4, 6, 6),
    "reconstructed_anomalies": lambda: images(
        anomalies.ReconstructiveSubNetwork(base_width=4), 16
    ),
    "anomaly_map": lambda: images(maps.AnomalyMapGenerator(), call=_anomaly_map),
    "augmented_at_test_time": lambda: images(
        augmenting.SegmentationTTAWrapper(
            torch.nn.Conv2d(3, 2, 3, padding=1),
            augmenting.aliases.multiscale_transform([1, 2]),
        )
    ),
}
