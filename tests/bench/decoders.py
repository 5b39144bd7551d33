"""Small language models of transformers', with random weights and a key-value cache."""

import random

import onnxruntime
import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

VOCABULARY, MOST_PARAMETERS = 120, 20_000_000
# Each architecture takes those of these settings that it has.
_SETTINGS = {
    VOCABULARY: "vocab_size",
    32: "hidden_size word_embed_proj_dim",
    40: "intermediate_size ffn_dim moe_intermediate_size",
    2: "num_hidden_layers num_key_value_heads num_experts_per_tok eos_token_id",
    4: "num_attention_heads num_experts num_local_experts n_routed_experts rotary_dim",
    8: "head_dim",
    200: "max_position_embeddings",
    0.15: "initializer_range",
    0: "pad_token_id",
    1: "bos_token_id n_group topk_group",
}


class Cached(torch.nn.Module):
    """Tokens, a mask and flat keys and values in; logits and longer ones out."""

    def __init__(self, model):
        super().__init__()
        self.model = model
        self.eval()

    def forward(self, tokens, mask, past):
        cache = transformers.DynamicCache()
        for layer, pair in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(*pair, layer)
        result = self.model(
            tokens, attention_mask=mask, past_key_values=cache, use_cache=True
        )
        layers = result.past_key_values.layers
        return [result.logits, *(t for x in layers for t in (x.keys, x.values))]

    def inputs(self, batch, new, seen, padding=0):
        tokens = torch.randint(3, VOCABULARY, (batch, seen + new))
        mask = torch.ones_like(tokens)
        mask[-1, :padding] = 0
        with torch.no_grad():
            known = max(seen, 1)
            past = self(tokens[:, :known], mask[:, :known], [])[1:]
        assert past and all(t.dim() == 4 and t.shape[2] == known for t in past)
        return tokens[:, seen:].clone(), mask, [t[:, :, :seen].clone() for t in past]


def small(architecture):
    config = transformers.AutoConfig.for_model(architecture)
    settings = {
        name: value
        for value, names in _SETTINGS.items()
        for name in names.split()
        if hasattr(config, name)
    }
    if getattr(config, "sliding_window", None):
        settings["sliding_window"] = 12
    config = type(config)(**settings, is_decoder=True)
    make = transformers.AutoModelForCausalLM.from_config
    with torch.device("meta"):
        assert make(config).num_parameters() < MOST_PARAMETERS
    torch.manual_seed(0)
    return Cached(make(config).float())


def drawn(count, seed):
    """The name, model and example of each. Those that do not build so are passed over."""
    names = sorted(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
    random.Random(seed).shuffle(names)
    for name in names:
        try:
            model = small(name)
            example = model.inputs(2, 4, 6)
            assert model(*example)[0].isfinite().all()
        except Exception:
            continue
        yield name, model, example
        if not (count := count - 1):
            return


def options(example):
    axes = {"tokens": {0: "batch", 1: "new"}, "mask": {0: "batch", 1: "total"}}
    axes |= {f"past{n}": {0: "batch", 2: "past"} for n in range(len(example[2]))}
    return {"input_names": list(axes), "dynamic_axes": axes, "opset_version": 18}


def is_right(model, path):
    """On a padded prompt with an empty cache, and on one token after a long past."""
    try:
        session = onnxruntime.InferenceSession(path)
        for sizes in ((3, 30, 0, 5), (1, 1, 37), (3, 2, 20, 5)):
            tokens, mask, past = inputs = model.inputs(*sizes)
            given = zip(
                options(inputs)["input_names"], [tokens, mask, *past], strict=True
            )
            used = {value.name for value in session.get_inputs()}
            logits = session.run(None, {n: t.numpy() for n, t in given if n in used})[0]
            real = mask[:, -tokens.shape[1] :].bool()
            wanted = model(*inputs)[0].detach()[real]
            error = (torch.from_numpy(logits)[real] - wanted).abs().max()
            if not error < 1e-3 * wanted.abs().max():
                return False
    except Exception:
        return False
    return True
