"""The ninth set, again from libraries of which no other set has a model."""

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

proteins, parsing, language, games, spiking, points = lazily(
    "esm.model.esm2",
    "supar.modules",
    "torchnlp.nn",
    "rl_games.algos_torch.running_mean_std",
    "norse.torch",
    "point_transformer_pytorch",
)
marks, spectra, tagging, bolt, moment, vocoder = lazily(
    "wavmark.models.hinet",
    "hear21passt.models.preprocess",
    "panns_inference.models",
    "chronos.chronos_bolt",
    "momentfm.models.layers.embed",
    "bigvgan.alias_free_activation.torch.act",
)
taming, codes, similarity, gradients, faces = lazily(
    "taming.modules.diffusionmodules.model",
    "taming.modules.vqvae.quantize",
    "pyiqa.archs.ssim_arch",
    "pyiqa.archs.gmsd_arch",
    "gfpgan.archs.stylegan2_clean_arch",
)
dense, channels, flows, video = lazily(
    *(f"basicsr.archs.{n}_arch" for n in ("rrdbnet", "rcan", "spynet", "basicvsr"))
)
volumes, manifolds, vectors, sorting, raft, clip = lazily(
    "segmentation_models_pytorch_3d",
    "geoopt",
    "torchhd",
    "sinkhorn_transformer",
    "ptlflow.models.raft.corr",
    "clip.model",
)
outliers, updating, resizing, activations = lazily(
    "pyod.models.auto_encoder",
    "ptlflow.models.raft.extractor",
    "pyiqa.matlab_utils",
    "bigvgan.activations",
)


def _parsed(net, x):
    return net(x, x.cos())


def _clouds():
    def make(batch, count):
        return torch.randn(batch, count, 8), torch.randn(batch, count, 3)

    net = points.PointTransformerLayer(dim=8, pos_mlp_hidden_dim=8, num_neighbors=4)
    return subject(net, make, [SEQUENCE] * 2, [(2, 12), (1, 5), (3, 37)])


def _forecaster():
    import transformers

    config = transformers.T5Config(
        d_model=16, d_kv=4, d_ff=16, num_layers=1, num_heads=2, decoder_start_token_id=0
    )
    config.chronos_config = {
        "context_length": 512,
        "prediction_length": 4,
        "input_patch_size": 8,
        "input_patch_stride": 8,
        "quantiles": [0.1, 0.5, 0.9],
        "use_reg_token": True,
    }
    net = bolt.ChronosBoltModelForForecasting(config)
    return signals(net, length=32, call=lambda net, x: net(x).quantile_preds)


def _volume_segmenter():
    def make(batch, depth):
        return (torch.rand(batch, 1, depth, 32, 32),)

    net = volumes.Unet("resnet18", encoder_weights=None, in_channels=1)
    return subject(net, make, [{0: "batch", 2: "depth"}], [(2, 32), (1, 64), (3, 32)])


def _looked_up(_, x):
    rows, columns = (torch.arange(size) for size in x.shape[2:])
    grid = torch.stack(torch.meshgrid(columns, rows, indexing="xy")).float()
    return raft.CorrBlock(x, x.cos(), 2, 1)(grid + x[:, :2])


def _clip(*sizes):
    return clip.CLIP(16, *sizes, 8, 50, 64, 1, 1)


def _captions():
    def make(batch):
        return (torch.randint(1, 50, (batch, 8)),)

    sizes = [(2,), (1,), (5,)]
    net = _clip(16, 1, 64, 8)
    return subject(net, make, [BATCH], sizes, lambda net, x: net.encode_text(x))


def _hyperbolic(ball, x):
    inside = ball.expmap0(x)
    return ball.dist(inside, ball.mobius_matvec(torch.eye(4) / 2, inside))


def _hypervector(net, x):
    return vectors.hard_quantize(
        vectors.multiset(vectors.bind(net[0].weight, net[1](x)))
    )


MODELS = {
    "protein_model": lambda: tokens(
        proteins.ESM2(1, 16, 2), lambda net, x: net(x % 33)["logits"]
    ),
    "biaffine_parser": lambda: sequences(parsing.Biaffine(8, 3), 8, _parsed),
    "triaffine_parser": lambda: sequences(
        parsing.Triaffine(4), 4, lambda net, x: net(x, x.cos(), x.sin())
    ),
    "convolutional_encoder": lambda: sequences(language.CNNEncoder(8, 4, (2, 3)), 8),
    "general_attention": lambda: sequences(
        language.Attention(8), 8, lambda net, x: net(x.cos(), x)
    ),
    "observation_normalizer": lambda: fixed(games.RunningMeanStd((6,)), 6),
    "leaky_neurons": lambda: sequences(
        spiking.LILinearCell(4, 3), 4, lambda net, x: net(x.mean(1))[0]
    ),
    "recurrent_spikes": lambda: sequences(
        spiking.LIFRecurrent(4, 6), 4, lambda net, x: net(5 * x.transpose(0, 1))[1].v
    ),
    "point_transformer": _clouds,
    "invertible_watermark": lambda: images(marks.Hinet(2, 2), channels=2, count=2),
    "mel_front_end": lambda: signals(
        spectra.AugmentMelSTFT(16, win_length=64, hopsize=32, n_fft=64, fmax=15000),
        length=512,
    ),
    "audio_tagger": lambda: signals(
        tagging.Cnn14(8000, 64, 16, 64, 50, 4000, 5),
        length=1024,
        call=lambda net, x: net(x)["clipwise_output"],
    ),
    "patch_forecaster": _forecaster,
    "masked_patches": lambda: fixed(
        moment.PatchEmbedding(8, 32, 8, 8, 0, True),
        3,
        4,
        8,
        call=lambda net, x: net(x, (x[:, 0].flatten(1) > 0.1).long()),
    ),
    "alias_free_snake": lambda: signals(
        vocoder.Activation1d(activations.SnakeBeta(3)), 3, length=64
    ),
    "latent_encoder": lambda: images(
        taming.Encoder(
            ch=32,
            out_ch=3,
            ch_mult=(1, 1),
            num_res_blocks=1,
            attn_resolutions=[8],
            in_channels=3,
            resolution=16,
            z_channels=4,
        ),
        least=8,
    ),
    "codebook": lambda: images(codes.VectorQuantizer2(8, 3, 0.25), call=first_result),
    "structural_similarity": lambda: images(similarity.SSIM(), count=2),
    "gradient_similarity": lambda: images(gradients.GMSD(), count=2),
    "style_generator": lambda: fixed(
        faces.StyleGAN2GeneratorClean(8, 8, 1, 1, 1 / 64),
        8,
        call=lambda net, x: net([x], randomize_noise=False)[0],
    ),
    "dense_upscaler": lambda: images(dense.RRDBNet(3, 3, 2, 8, 1, 4), 2, least=8),
    "channel_upscaler": lambda: images(channels.RCAN(3, 3, 16, 1, 1), least=8),
    "pyramid_flow": lambda: images(flows.SpyNet(), least=64, count=2),
    "video_upscaler": lambda: fixed(video.BasicVSR(8, 1), 2, 3, 64, 64),
    "volume_segmenter": _volume_segmenter,
    "poincare_ball": lambda: fixed(manifolds.PoincareBall(), 4, call=_hyperbolic),
    "hypervectors": lambda: fixed(
        torch.nn.ModuleList(
            [vectors.embeddings.Random(5, 32), vectors.embeddings.Level(8, 32)]
        ),
        5,
        call=_hypervector,
    ),
    "sorted_buckets": lambda: fixed(
        sorting.SinkhornTransformer(16, 1, 16, True, 2, bucket_size=4), 16, 16
    ),
    "correlation_pyramid": lambda: images(None, least=8, call=_looked_up),
    "flow_features": lambda: images(updating.SmallEncoder(8, "instance")),
    "clip_transformer": lambda: fixed(_clip(16, 1, 64, 8).visual, 3, 16, 16),
    "clip_resnet": lambda: fixed(_clip(64, (1, 1, 1, 1), 8, None).visual, 3, 64, 64),
    "clip_captions": _captions,
    "outlier_autoencoder": lambda: fixed(outliers.AutoEncoderModel(6, [8, 4]), 6),
    "matlab_resizer": lambda: images(
        None, least=16, call=lambda _, x: resizing.imresize(x, scale=0.5)
    ),
}
