"""The tenth set, again from libraries of which no other set has a model."""

import pathlib

import torch

from tests.benchmarks.models.libraries.inputs import (
    BATCH,
    called_once,
    fields,
    first_result,
    fixed,
    images,
    lazily,
    sequences,
    signals,
    subject,
    tokens,
)

scaling, acting, knowledge, yolo, faster, sounds = lazily(
    "skrl.resources.preprocessors.torch",
    "torchrl.modules",
    "torchkge.models",
    "yolov5.models.yolo",
    "fastervit.models.faster_vit",
    "dasheng.pretrained.pretrained",
)
physics, unknown, segmenting, ordinal, compressive, uncertain = lazily(
    "pina.model",
    "pytorch_ood.model",
    "torchseg",
    "coral_pytorch.layers",
    "compressive_transformer_pytorch",
    "torch_uncertainty.layers",
)
reading, nested, matting, tracing, speech = lazily(
    "vietocr.model.seqmodel.transformer",
    "carvekit.ml.arch.u2net.u2net",
    "carvekit.ml.arch.basnet.basnet",
    "carvekit.ml.arch.tracerb7.att_modules",
    "speechtokenizer.modules.seanet",
)
augmenting, equivariant, routing, experts, ensembles = lazily(
    "torch_audiomentations",
    "se3_transformer_pytorch",
    "routing_transformer",
    "mixture_of_experts",
    "torch_uncertainty.models.classification",
)
(blocks,) = lazily("pina.model.block")


def _scores(net, x):
    return net.scoring_function(*x.unbind(1))


def _detector(name):
    path = pathlib.Path(yolo.__file__).parent / f"{name}.yaml"
    return images(yolo.DetectionModel(str(path), nc=3), 32, least=64, call=first_result)


def _molecules():
    def make(batch):
        return torch.randn(batch, 5, 4), torch.randn(batch, 5, 3)

    net = equivariant.SE3Transformer(dim=4, heads=1, depth=1, dim_head=4, num_degrees=2)
    return subject(
        net,
        make,
        [BATCH] * 2,
        [(2,), (1,), (5,)],
        lambda net, *x: net(*x, return_type=0),
    )


def _reader():
    def make(batch, length):
        return torch.randn(batch, 6, 8), torch.randint(1, 20, (batch, length))

    net = reading.LanguageTransformer(20, 8, 2, 1, 1, 8, 128, 0, 0)
    return subject(
        net,
        make,
        [BATCH, {0: "batch", 1: "length"}],
        [(2, 12), (1, 5), (3, 37)],
        lambda net, x, text: net(
            x.transpose(0, 1), text.T, None, torch.zeros_like(text)
        ),
    )


def _squashed(_, x):
    policy = acting.TanhNormal(*acting.NormalParamExtractor()(x))
    return policy.deterministic_sample, policy.log_prob(x[:, :3] / 2)


def _allowed(_, x):
    return acting.MaskedCategorical(logits=x, mask=x >= x.mean(1, True)).mode


def _segmenter(kind, **options):
    net = getattr(segmenting, kind)("resnet18", encoder_weights=None, **options)
    return images(net, 32, least=64)


MODELS = {
    "standard_scaler": lambda: fixed(scaling.RunningStandardScaler(6, device="cpu"), 6),
    "squashed_policy": lambda: fixed(None, 6, call=_squashed),
    "masked_actions": lambda: fixed(None, 6, call=_allowed),
    "many_agents": lambda: fixed(
        acting.MultiAgentMLP(4, 2, 3, centralized=False, share_params=False, depth=1),
        3,
        4,
    ),
    "dueling_convolutions": lambda: fixed(
        called_once(acting.DuelingCnnDQNet(3), 4, 64, 64), 4, 64, 64
    ),
    "written_out_gru": lambda: sequences(
        acting.GRU(4, 6, batch_first=True), 4, first_result
    ),
    "translated_entities": lambda: fields(knowledge.TransEModel(8, 5, 5), 3, _scores),
    "projected_entities": lambda: fields(knowledge.TransRModel(8, 4, 5, 5), 3, _scores),
    "complex_entities": lambda: fields(knowledge.ComplExModel(8, 5, 5), 3, _scores),
    "anchor_detector": lambda: _detector("yolov5n"),
    "hierarchical_vit": lambda: fixed(
        faster.FasterViT(
            8, 8, [1] * 4, [4, 4, 2, 2], 2, 1, [1, 1, 2, 2], resolution=64
        ),
        3,
        64,
        64,
    ),
    "audio_encoder": lambda: signals(
        sounds.Dasheng(embed_dim=16, depth=1, num_heads=2), length=4000
    ),
    "residual_solver": lambda: fixed(physics.ResidualFeedForward(3, 2, 8), 3),
    "fourier_solver": lambda: sequences(
        physics.FNO(
            torch.nn.Linear(3, 4), torch.nn.Linear(4, 1), 2, 1, 0, inner_size=4
        ),
        3,
    ),
    "fourier_features": lambda: fixed(blocks.FourierFeatureEmbedding(3, 8, 1), 3),
    "wide_resnet": lambda: fixed(unknown.WideResNet(3, 10, 1), 3, 32, 32),
    "class_centers": lambda: fixed(unknown.ClassCenters(4, 6), 6),
    "pyramid_attention": lambda: _segmenter("MAnet"),
    "linked_decoder": lambda: _segmenter("Linknet"),
    "atrous_decoder": lambda: _segmenter("DeepLabV3Plus"),
    "ordinal_head": lambda: fixed(ordinal.CoralLayer(6, 4), 6),
    "compressed_memory": lambda: tokens(
        compressive.CompressiveTransformer(50, 16, 64, 1, heads=2), first_result
    ),
    "packed_ensemble": lambda: images(ensembles.packed_resnet(3, 4, 18, 2, 1, 1)),
    "batch_ensemble": lambda: fixed(
        uncertain.BatchLinear(6, 4, 2), 6, call=lambda net, x: net(x.repeat(2, 1))
    ),
    "masked_ensemble": lambda: images(ensembles.masked_resnet(3, 4, 18, 2, 2)),
    "line_reader": _reader,
    "nested_unets": lambda: images(
        nested.U2NETArchitecture("full"), least=64, call=first_result
    ),
    "boundary_aware": lambda: images(matting.BASNet(3, 1), 32, call=first_result),
    "union_attention": lambda: images(
        tracing.UnionAttentionModule(16), channels=16, least=8
    ),
    "speech_tokens": lambda: signals(
        speech.SEANetEncoder(
            dimension=8, n_filters=4, ratios=[4, 2], bidirectional=True
        ),
        1,
        length=256,
    ),
    "peak_normalizer": lambda: signals(
        augmenting.PeakNormalization(p=1, output_type="tensor"), 1, length=64
    ),
    "equivariant_attention": _molecules,
    "routed_attention": lambda: fixed(
        routing.RoutingTransformer(16, 1, 16, 2, window_size=4),
        16,
        16,
        call=first_result,
    ),
    "two_experts": lambda: sequences(
        experts.MoE(8, 4, 8, second_policy_eval="all"), 8, first_result
    ),
    "focused_detector": lambda: _detector("hub/yolov3-tiny"),
}
