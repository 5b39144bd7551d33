"""Models other than decoders, out of the registries of transformers and torchvision."""

import inspect

import torch
import torchvision
import transformers
from torch.utils._pytree import tree_leaves
from transformers.models.auto import modeling_auto

from tests.benchmarks.models.subject import MOST_ERROR, Subject, built, is_close

# Each kind: how many are drawn, and from which registries.
KINDS = {
    "text encoder": (14, "MASKED_LM"),
    "encoder-decoder": (10, "SEQ_TO_SEQ_CAUSAL_LM"),
    "vision": (14, "IMAGE_CLASSIFICATION", torchvision.models),
    "detection": (8, "OBJECT_DETECTION", torchvision.models.detection),
    "segmentation": (8, "SEMANTIC_SEGMENTATION", torchvision.models.segmentation),
    "audio": (10, "CTC", "AUDIO_CLASSIFICATION", "SPEECH_SEQ_2_SEQ"),
}
_SHALLOW = {
    1: "num_hidden_layers encoder_layers decoder_layers num_layers num_decoder_layers "
    "num_encoder_layers",
    10: "num_queries",
}
_NARROW = {
    120: "vocab_size",
    32: "hidden_size d_model embedding_size",
    48: "intermediate_size encoder_ffn_dim decoder_ffn_dim d_ff",
    4: "num_attention_heads num_key_value_heads encoder_attention_heads "
    "decoder_attention_heads num_experts",
    8: "head_dim d_kv",
    0: "pad_token_id",
    1: "bos_token_id decoder_start_token_id",
    2: "eos_token_id",
}


def names(kind):
    """One of each family, since torchvision lists every size of it."""
    found = {}
    for source in KINDS[kind][1:]:
        if isinstance(source, str):
            for name in getattr(modeling_auto, f"MODEL_FOR_{source}_MAPPING_NAMES"):
                found.setdefault(name, f"{source}/{name}")
        else:
            for name in torchvision.models.list_models(source):
                family = torchvision.models.get_model_builder(name).__module__
                found.setdefault(family, f"torchvision/{name}")
    return sorted(found.values())


def _shrunk(config, tables):
    for table in tables:
        for value, settings in table.items():
            for name in settings.split():
                if type(getattr(config, name, None)) is int and not hasattr(
                    config, "depths"
                ):
                    setattr(config, name, value)
    for name, value in vars(config).items():
        if isinstance(value, transformers.PreTrainedConfig):
            _shrunk(value, tables[:1] if "backbone" in name else tables)
        elif name in ("depths", "num_blocks") and isinstance(value, (list, tuple)):
            setattr(config, name, [min(depth, 2) for depth in value])
        elif name == "conv_dim" and _NARROW in tables:
            config.conv_dim = [16] * len(value)
        elif name.endswith("layer_types") and value:
            setattr(config, name, value[:1])
    return config


class Outputs(torch.nn.Module):
    """The scores and boxes of a model that takes its inputs by name."""

    def __init__(self, model, names):
        super().__init__()
        self.model, self.names = model, names
        self.eval()

    def forward(self, inputs):
        if not isinstance(self.model, transformers.PreTrainedModel):
            takes_list = self.names == ["image"]
            return tree_leaves(
                self.model(inputs) if takes_list else self.model(*inputs)
            )
        options = {"use_cache": False} if self.model.config.is_encoder_decoder else {}
        result = self.model(**dict(zip(self.names, inputs, strict=True)), **options)
        scores = [result[name] for name in ("logits", "pred_boxes") if name in result]
        return scores or [result[0]]


def _tokens(batch, length):
    mask = torch.ones(batch, length, dtype=torch.long)
    mask[-1, length - length // 4 :] = 0
    return torch.randint(3, 100, (batch, length)), mask


def _ways_to_call(model):
    """Makers of inputs from a batch and a step in size, with the axes that those move."""
    config, both = getattr(model, "config", None), {0: "batch", 1: "length"}
    main = getattr(model, "main_input_name", "pixel_values")
    if type(model).__module__.startswith("torchvision.models.detection"):
        # These take a list of images, and give a result for each.
        axes = {"image": {1: "height", 2: "width"}}
        yield axes, lambda _, n: [torch.rand(3, 64 + 32 * n, 96)]
    elif main == "input_ids":
        yield {main: both, "attention_mask": both}, lambda b, n: _tokens(b, 12 + 7 * n)
    elif main == "pixel_values":
        side = getattr(config, "image_size", None) or 64
        side = side if isinstance(side, int) else side[0]
        axes = {0: "batch", 2: "height", 3: "width"}
        for size in dict.fromkeys([min(side, 64), 128, side, 224, 299]):
            yield {main: axes}, lambda b, n, s=size: [
                torch.rand(b, 3, s + 32 * n, s + 64 * (n > 0))
            ]
            yield {main: {0: "batch"}}, lambda b, _, s=size: [torch.rand(b, 3, s, s)]
    else:
        yield {main: both}, lambda b, n: [torch.randn(b, 4000 + 1700 * n)]
        for width in (80, 128, 160):
            yield {main: both}, lambda b, n, w=width: [torch.randn(b, 40 + 23 * n, w)]
        for shape in ((80, 3000), (1024, 128)):
            yield {main: {0: "batch"}}, lambda b, _, s=shape: [torch.randn(b, *s)]


def _calibrate(subject):
    """Else what starts at zero, or fades layer by layer, leaves every score tied."""
    for weight in subject.model.parameters():
        weight.data += torch.randn_like(weight) / 50
    norms = [m for m in subject.model.modules() if isinstance(m, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.train().momentum = 0.9
    subject.eager(subject.others[0])
    subject.model.eval()


class _OtherTies(torch.overrides.TorchFunctionMode):
    """Ranks the scores as if each had been rounded another way."""

    def __torch_function__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        if func.__name__ != "topk":
            return result
        names = dict(
            zip(("input", "k", "dim", "largest"), args, strict=False), **kwargs or {}
        )
        dim = names.get("dim", -1)
        scores = args[0] * (1 + torch.randn_like(args[0], dtype=torch.float64) / 1e6)
        order = scores.argsort(dim=dim, descending=names.get("largest", True))
        order = order.narrow(dim, 0, names["k"])
        return type(result)([args[0].gather(dim, order), order])


def _is_stable(subject):
    """Where rounding or a tie orders its top scores, eager is no measure of a graph."""
    for (inputs,) in (subject.example, *subject.others):
        nudged = [
            x * (1 + torch.randn_like(x) / 1e6) if x.is_floating_point() else x
            for x in inputs
        ]
        with _OtherTies():
            others = subject.eager((nudged,))
        for a, b in zip(subject.eager((inputs,)), others, strict=True):
            if not is_close(a, b, MOST_ERROR / 4):
                return False
    return True


def _subject(model):
    takes_targets = "decoder_input_ids" in inspect.signature(model.forward).parameters
    for axes, make in _ways_to_call(model):
        if takes_targets:
            axes["decoder_input_ids"] = {0: "batch", 1: "target"}
        example, *others = (
            ([*make(batch, step), *_tokens(batch, 5 + 4 * step)[:takes_targets]],)
            for batch, step in ((2, 0), (3, 1), (1, 2))
        )
        subject = Subject(Outputs(model, list(axes)), example, axes, others)
        if subject.takes(example) and all(map(subject.takes, others)):
            _calibrate(subject)
            assert subject.takes(example) and _is_stable(subject)
            return subject
    raise ValueError("It takes none of the inputs.")


def build(name):
    """Raises for one that does not build small, or takes other inputs than the usual."""
    source, _, architecture = name.partition("/")
    if source == "torchvision":
        builder = torchvision.models.get_model_builder(architecture)
        options = {"weights_backbone": None, "min_size": 64, "max_size": 128}
        options = (
            options
            if "weights_backbone" in inspect.signature(builder).parameters
            else {}
        )
        return _subject(built(lambda: builder(**options)))
    classes = getattr(modeling_auto, f"MODEL_FOR_{source}_MAPPING_NAMES")[architecture]
    kind = getattr(transformers, classes if isinstance(classes, str) else classes[0])

    def at(*tables):
        config = _shrunk(transformers.AutoConfig.for_model(architecture), tables)
        return _subject(built(lambda: kind(config)))

    try:
        return at(_SHALLOW, _NARROW)
    except Exception:
        return at(_SHALLOW)
