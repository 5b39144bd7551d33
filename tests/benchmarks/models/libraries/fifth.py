"""The fifth set, again from libraries of which no other set has a model."""

from tests.benchmarks.models.libraries.inputs import (
    fixed,
    images,
    lazily,
    sequences,
    tokens,
)

sharper, older, xrays, piqa, focal = lazily(
    "super_image",
    "pretrainedmodels",
    "torchxrayvision.models",
    "piqa",
    "focal_frequency_loss",
)
spiking, scattering, s5, gru, siren, gmlp, mixer = lazily(
    "spikingjelly.activation_based.neuron",
    "kymatio.scattering2d.frontend.torch_frontend",
    "s5",
    "minGRU_pytorch",
    "siren_pytorch",
    "g_mlp_pytorch",
    "mlp_mixer_pytorch",
)
pose, interactions, histories, scalers, dlinear, patches, cde = lazily(
    "pypose",
    "deepctr_torch.layers.interaction",
    "deepctr_torch.layers.sequence",
    "gluonts.torch.scaler",
    "gluonts.torch.model.d_linear",
    "gluonts.torch.model.patch_tst",
    "torchcde",
)
litgpt, lstm, unet, capsules, policies, pitch = lazily(
    "litgpt.model",
    "labml_nn.lstm",
    "labml_nn.unet",
    "labml_nn.capsule_networks",
    "rsl_rl.modules",
    "pesto.model",
)
transport, flows, bottleneck, halo, hierarchical = lazily(
    "geomloss",
    "pyro.distributions.transforms",
    "bottleneck_transformer_pytorch",
    "halonet_pytorch",
    "h_transformer_1d",
)


def _spikes(net, x):
    net.reset()
    return net(3 * x.transpose(0, 1))


def _language_model():
    config = litgpt.Config(
        block_size=64, vocab_size=50, n_layer=1, n_head=4, n_query_groups=2, n_embd=32
    )
    return tokens(litgpt.GPT(config))


def _forecast(net):
    return fixed(net, 16, call=lambda net, x: net(x, (x > 0.1).float()))


def _interest(net, x):
    return net(x[:, :1], x, 1 + (x[:, 1:, :1] > 0).sum(1))


def _interpolated(_, x):
    spline = cde.CubicSpline(
        cde.hermite_cubic_coefficients_with_backward_differences(x)
    )
    return spline.evaluate(1.5)


MODELS = {
    "edsr": lambda: images(
        sharper.EdsrModel(sharper.EdsrConfig(2, n_resblocks=2, n_feats=8)), least=12
    ),
    "pixel_attention_sr": lambda: images(
        sharper.PanModel(sharper.PanConfig(2, nb=2, nf=8)), least=12
    ),
    "holistic_attention_sr": lambda: images(
        sharper.HanModel(sharper.HanConfig(2, n_resblocks=1, n_feats=16)), least=12
    ),
    "xception": lambda: images(older.xception(pretrained=None), least=71),
    "dual_path_network": lambda: images(
        older.dpn68(pretrained=None), least=40, call=lambda net, x: net.features(x)
    ),
    "chest_xrays": lambda: fixed(
        xrays.DenseNet(8, (2, 2), 8, weights=None, apply_sigmoid=True), 1, 32, 32
    ),
    "piqa_mdsi": lambda: images(piqa.MDSI(reduction="none"), count=2),
    "piqa_fsim": lambda: images(piqa.FSIM(reduction="none"), count=2),
    "focal_frequency": lambda: images(focal.FocalFrequencyLoss(), count=2),
    "spiking_layer": lambda: sequences(spiking.LIFNode(step_mode="m"), 4, _spikes),
    "scattering": lambda: fixed(scattering.ScatteringTorch2D(1, (16, 16), L=2), 16, 16),
    "state_space": lambda: fixed(s5.S5Block(8, 8, False), 16, 8),
    "minimal_gru": lambda: sequences(gru.minGRU(8), 8),
    "siren": lambda: sequences(siren.SirenNet(2, 16, 3, 2), 2),
    "gated_mlp": lambda: tokens(
        gmlp.gMLP(num_tokens=50, dim=8, depth=1, seq_len=64, causal=True)
    ),
    "mlp_mixer": lambda: fixed(
        mixer.MLPMixer(
            image_size=16, channels=3, patch_size=4, dim=8, depth=1, num_classes=3
        ),
        3,
        16,
        16,
    ),
    "poses": lambda: fixed(None, 6, call=lambda _, x: pose.se3(x).Exp().matrix()),
    "compressed_interaction": lambda: fixed(interactions.CIN(3, (4, 4)), 3, 4),
    "bilinear_interaction": lambda: fixed(interactions.BilinearInteraction(3, 4), 3, 4),
    "deep_interest": lambda: sequences(
        histories.AttentionSequencePoolingLayer(
            (8,), weight_normalization=True, embedding_dim=4
        ),
        4,
        _interest,
    ),
    "linear_forecast": lambda: _forecast(dlinear.DLinearModel(4, 16, 8, kernel_size=5)),
    "patch_forecast": lambda: _forecast(
        patches.PatchTSTModel(
            4, 16, 4, 2, "end", 8, 2, 8, 0, 0.0, "relu", False, 1, "std"
        )
    ),
    "cubic_spline": lambda: sequences(None, 3, _interpolated),
    "litgpt": _language_model,
    "plain_lstm": lambda: sequences(
        lstm.LSTM(4, 8, 2), 4, lambda net, x: net(x.transpose(0, 1))[0]
    ),
    "cropping_unet": lambda: images(
        unet.CropAndConcat(), call=lambda net, x: net(x[..., 3:-2, 2:-2], x)
    ),
    "capsules": lambda: fixed(capsules.Router(4, 3, 4, 4, 3), 4, 4),
    "locomotion": lambda: fixed(
        policies.ActorCritic(6, 6, 2, [8], [8]),
        6,
        call=lambda net, x: net.act_inference(x),
    ),
    "pitch": lambda: fixed(
        pitch.Resnet1d(n_chan_layers=[4, 4, 2, 1], n_bins_in=24, output_dim=12), 1, 24
    ),
    "energy_distance": lambda: sequences(
        transport.SamplesLoss("energy"), 3, lambda net, x: net(x, x.cos())
    ),
    "spline_flow": lambda: fixed(flows.spline_coupling(4), 4),
    "autoregressive_flow": lambda: fixed(flows.affine_autoregressive(4), 4),
    "bottleneck_attention": lambda: fixed(
        bottleneck.BottleStack(
            dim=8,
            fmap_size=8,
            dim_out=16,
            num_layers=1,
            heads=2,
            dim_head=4,
            rel_pos_emb=True,
        ),
        8,
        8,
        8,
    ),
    "halo_attention": lambda: images(
        halo.HaloAttention(dim=3, block_size=4, halo_size=2, dim_head=4, heads=2),
        4,
        least=8,
    ),
    "hierarchical_attention": lambda: tokens(
        hierarchical.HTransformer1D(
            num_tokens=50,
            dim=8,
            depth=1,
            max_seq_len=128,
            heads=2,
            dim_head=8,
            block_size=2,
        )
    ),
}
