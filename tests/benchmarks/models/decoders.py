"""Small language models of transformers', with random weights and a key-value cache."""

import inspect

import torch
import transformers
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

from tests.benchmarks.models.subject import Subject, built

NAMES = sorted(MODEL_FOR_CAUSAL_LM_MAPPING_NAMES)
VOCABULARY = 120
# Each architecture takes those of these settings that it has.
_SETTINGS = {
    VOCABULARY: "vocab_size",
    32: "hidden_size word_embed_proj_dim",
    48: "intermediate_size ffn_dim",
    16: "moe_intermediate_size shared_expert_intermediate_size",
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


def _real_tokens(inputs, index, output):
    """What a model computes for padding is arbitrary."""
    tokens, mask, _ = inputs
    if index:
        return output.transpose(1, 2)[mask.bool()]
    return output[mask[:, -tokens.shape[1] :].bool()]


def build(architecture):
    """Raises for one that does not build so, or whose cache is not keys and values."""
    config = transformers.AutoConfig.for_model(architecture)
    known = inspect.signature(type(config)).parameters
    settings = {
        name: value
        for value, names in _SETTINGS.items()
        for name in names.split()
        if hasattr(config, name) or name in known
    }
    if getattr(config, "sliding_window", None):
        settings["sliding_window"] = 12
    if hasattr(config, "is_decoder"):
        settings["is_decoder"] = True
    config = type(config)(**settings)
    model = Cached(built(lambda: transformers.AutoModelForCausalLM.from_config(config)))
    example = model.inputs(2, 4, 6)
    axes = {"tokens": {0: "batch", 1: "new"}, "mask": {0: "batch", 1: "total"}}
    axes |= {f"past{n}": {0: "batch", 2: "past"} for n in range(len(example[2]))}
    # A padded prompt with an empty cache, and short steps after a long past.
    sizes = (3, 30, 0, 5), (1, 1, 37), (3, 2, 20, 5)
    subject = Subject(
        model, example, axes, [model.inputs(*s) for s in sizes], _real_tokens
    )
    assert all(map(subject.takes, (example, *subject.others)))
    return subject
