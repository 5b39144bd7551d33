"""The fourth set, from libraries of which no other set has a model."""

import torch

from tests.benchmarks.models.libraries.inputs import (
    BATCH,
    SEQUENCE,
    fixed,
    images,
    lazily,
    sequences,
    signals,
    subject,
    tokens,
)

classic, faces, lpips, sharper, video, text = lazily(
    "pytorchcv.model_provider",
    "facenet_pytorch.models.mtcnn",
    "lpips",
    "torchsr.models",
    "pytorchvideo.models.x3d",
    "easyocr.model.vgg_model",
)
craft, effdet, restorers, lambdas, metric = lazily(
    "easyocr.craft",
    "effdet",
    "deepinv.models",
    "lambda_networks",
    "pytorch_metric_learning.distances",
)
demucs, hybrid, asteroid, vocos, vocos_heads, whisper, auraloss = lazily(
    "demucs.demucs",
    "demucs.hdemucs",
    "asteroid.models",
    "vocos.models",
    "vocos.heads",
    "whisper.model",
    "auraloss.freq",
)
rechub, tabm, bins, forecaster, roma, flows, couplings, sphere = lazily(
    "torch_rechub.basic.layers",
    "tabm",
    "rtdl_num_embeddings",
    "iTransformer",
    "roma",
    "FrEIA.framework",
    "FrEIA.modules",
    "torch_harmonics",
)
retention, retention_config, reformer, experts, xlstm, heads = lazily(
    "torchscale.architecture.retnet",
    "torchscale.architecture.config",
    "reformer_pytorch",
    "st_moe_pytorch",
    "xlstm",
    "lightly.models.modules",
)


def _detector():
    config = effdet.get_efficientdet_config("efficientdet_d0")
    config.update(
        {
            "backbone_name": "mobilenetv3_small_050",
            "backbone_args": {},
            "num_classes": 2,
        }
        | {"image_size": (128, 128), "fpn_cell_repeats": 1, "box_class_repeats": 1}
    )
    return fixed(effdet.EfficientDet(config, pretrained_backbone=False), 3, 128, 128)


def _text_lines():
    def make(batch, width):
        return (torch.rand(batch, 1, 32, width),)

    return subject(
        text.Model(1, 32, 16, 10),
        make,
        [{0: "batch", 3: "width"}],
        [(2, 64), (1, 37), (3, 130)],
        lambda net, x: net(x, None),
    )


def _transcriber():
    def make(batch, length):
        return torch.randint(0, 50, (batch, length)), torch.randn(batch, 8, 20)

    net = whisper.Whisper(whisper.ModelDimensions(8, 10, 16, 2, 1, 50, 64, 16, 2, 1))
    torch.nn.init.normal_(net.decoder.positional_embedding)
    sizes = [(2, 6), (1, 1), (3, 17)]
    return subject(net, make, [SEQUENCE, BATCH], sizes, lambda net, t, mel: net(mel, t))


def _vocoder(padding):
    parts = vocos.VocosBackbone(4, 8, 16, 1), vocos_heads.ISTFTHead(8, 32, 8, padding)
    return signals(torch.nn.Sequential(*parts), 4, length=20)


def _invertible():
    def inner(width, outputs):
        return torch.nn.Linear(width, outputs)

    net = flows.SequenceINN(6)
    for _ in range(2):
        net.append(couplings.AllInOneBlock, subnet_constructor=inner)
    return fixed(net, 6)


def _retention():
    config = retention_config.RetNetConfig(
        decoder_embed_dim=16,
        decoder_value_embed_dim=16,
        decoder_retention_heads=2,
        decoder_ffn_embed_dim=16,
        decoder_layers=1,
        vocab_size=50,
    )
    net = retention.RetNetDecoder(config, torch.nn.Embedding(50, 16))
    return tokens(net, lambda net, x: net(x)[0])


def _matrix_lstm():
    block = xlstm.mLSTMBlockConfig(xlstm.mLSTMLayerConfig(num_heads=2))
    config = xlstm.xLSTMBlockStackConfig(
        mlstm_block=block, context_length=64, num_blocks=1, embedding_dim=16
    )
    return sequences(xlstm.xLSTMBlockStack(config), 16)


def _piecewise():
    edges = [torch.linspace(0, 1, 4 + column) for column in range(3)]
    return fixed(
        bins.PiecewiseLinearEmbeddings(edges, 4, activation=True, version="B"), 3
    )


def _spectral_distance(loss, x):
    return loss(x, x.flip(-1) * 0.8)


MODELS = {
    "hardnet": lambda: fixed(classic.get_model("hardnet39ds"), 3, 224, 224),
    "bisenet": lambda: fixed(
        classic.get_model("bisenet_resnet18_celebamaskhq", in_size=(64, 64), aux=False),
        3,
        64,
        64,
    ),
    "pose_heatmaps": lambda: fixed(
        classic.get_model("simplepose_mobile_mobilenet_w1_coco", in_size=(64, 64)),
        3,
        64,
        64,
    ),
    "face_proposals": lambda: images(faces.PNet(pretrained=False)),
    "lpips": lambda: images(
        lpips.LPIPS(False, "squeeze", pnet_rand=True, verbose=False), count=2, least=48
    ),
    "nina_sr": lambda: images(sharper.ninasr_b0(2)),
    "carn_sr": lambda: images(sharper.carn_m(3), least=12),
    "x3d": lambda: fixed(
        video.create_x3d(input_clip_length=4, input_crop_size=32, depth_factor=0.1),
        3,
        4,
        32,
        32,
    ),
    "text_recognizer": _text_lines,
    "text_detector": lambda: images(craft.CRAFT()),
    "efficientdet": _detector,
    "drunet": lambda: images(
        restorers.DRUNet(nc=(4, 8, 8, 8), nb=1, pretrained=None),
        least=40,
        call=lambda net, x: net(x, 0.1),
    ),
    "median_filter": lambda: images(restorers.MedianFilter(3)),
    "lambda_layer": lambda: images(
        lambdas.LambdaLayer(3, dim_k=4, r=3, heads=2, dim_out=8)
    ),
    "nearest_neighbours": lambda: fixed(
        metric.LpDistance(), 8, call=lambda net, x: net(x, x.cos()).topk(1).values
    ),
    "demucs": lambda: signals(
        demucs.Demucs(["a", "b"], channels=4, depth=2), 2, length=400
    ),
    "hybrid_demucs": lambda: signals(
        hybrid.HDemucs(["a", "b"], channels=4, depth=3, nfft=64), 2, length=400
    ),
    "dual_path_rnn": lambda: signals(
        asteroid.DPRNNTasNet(
            2, bn_chan=8, hid_size=8, chunk_size=10, n_repeats=1, n_filters=8
        ),
        length=400,
    ),
    "sudormrf": lambda: signals(
        asteroid.SuDORMRFImprovedNet(2, bn_chan=8, num_blocks=1, n_filters=8),
        length=400,
    ),
    "vocos_same": lambda: _vocoder("same"),
    "vocos_centred": lambda: _vocoder("center"),
    "whisper": _transcriber,
    "stft_loss": lambda: signals(
        auraloss.MultiResolutionSTFTLoss([64, 128], [16, 32], [48, 128]),
        1,
        length=600,
        call=_spectral_distance,
    ),
    "cross_network": lambda: fixed(rechub.CrossNetMix(8, 2, 4, 2), 8),
    "tabm": lambda: fixed(
        tabm.TabM.make(n_num_features=5, d_out=2, k=4, d_block=8, n_blocks=2), 5
    ),
    "piecewise_embeddings": _piecewise,
    "forecaster": lambda: fixed(
        forecaster.iTransformerFFT(
            num_variates=3,
            lookback_len=16,
            dim=8,
            depth=1,
            pred_length=4,
            use_reversible_instance_norm=True,
        ),
        16,
        3,
    ),
    "rotations": lambda: fixed(
        None,
        3,
        call=lambda _, x: roma.rotmat_to_unitquat(roma.rotvec_to_rotmat(3 * x - 1)),
    ),
    "invertible": _invertible,
    "sphere_transform": lambda: fixed(
        torch.nn.Sequential(sphere.RealSHT(8, 16), sphere.InverseRealSHT(8, 16)), 8, 16
    ),
    "retention": _retention,
    "reformer_full": lambda: tokens(
        reformer.ReformerLM(50, 16, 1, 64, heads=2, causal=True, use_full_attn=True)
    ),
    "sparse_experts": lambda: sequences(
        experts.MoE(8, 4, threshold_eval=0.0), 8, lambda net, x: net(x)[0]
    ),
    "matrix_lstm": _matrix_lstm,
    "dino_head": lambda: fixed(heads.DINOProjectionHead(8, 16, 4, 12), 8),
}
