"""Where each of our parameters lies in the two published layouts.

A table gives our name, then the name in the `esm` package, then the one in `transformers`, which
is left out if it is the same. `#` is a block's number, and `[i/n]` is part i of n along the first
axis. A row names a parameter, or a module whose parameters keep their own names.
"""

import dataclasses
import re

Row = tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Source:
    name: str
    part: int = 0
    parts: int = 1


def _under(prefixes: Row, *rows: Row) -> list[Row]:
    def joined(row: Row, column: int) -> str:
        return ".".join(filter(None, (x[min(column, len(x) - 1)] for x in (prefixes, row))))

    return [tuple(joined(row, column) for column in range(3)) for row in rows]


def _swiglu(packed: str, out: str) -> list[Row]:
    return [
        ("swiglu.gate", f"{packed}[0/2]", "mlp.gate_up_proj[0/2]"),
        ("swiglu.value", f"{packed}[1/2]", "mlp.gate_up_proj[1/2]"),
        ("swiglu.out", out, "mlp.down_proj"),
    ]


_TRANSITION = [("norm", "norm"), *_swiglu("ffn.w12", "ffn.w3")]
_TRIANGLE = [
    ("norm", "norm_start"),
    ("left", "proj_bundle[0/4]"),
    ("right", "proj_bundle[1/4]"),
    ("left_gate", "proj_bundle[2/4]"),
    ("right_gate", "proj_bundle[3/4]"),
    ("out_norm", "norm_mix"),
    ("out", "proj_emit"),
    ("out_gate", "proj_gate"),
]
_PAIR_STACK = _under(
    ("#", "blocks.#", "layers.#"),
    *_under(("outgoing", "tri_mul_out._engine", "tri_mul_out"), *_TRIANGLE),
    *_under(("incoming", "tri_mul_in._engine", "tri_mul_in"), *_TRIANGLE),
    *_under(("transition", "pair_transition"), *_TRANSITION),
)
_ATOM_STACK = _under(
    ("#", "atom_transformer.blocks.#", "layers.#"),
    ("modulation", "adaln_modulation.1", "adaln_linear"),
    ("query", "attn.Wqkv[0/3]", "self_attn.q_proj"),
    ("key", "attn.Wqkv[1/3]", "self_attn.k_proj"),
    ("value", "attn.Wqkv[2/3]", "self_attn.v_proj"),
    ("gate", "attn.gate_proj", "self_attn.gate_proj"),
    ("out", "attn.out_proj", "self_attn.o_proj"),
    *_swiglu("ffn.w_up", "ffn.w_down"),
)
_ATOM_ENCODER = [
    ("features.embed", "atom_linear"),
    ("features.norm", "atom_norm"),
    ("pool.project", "atom_to_token_linear"),
    *_under(("encoder", ""), *_ATOM_STACK),
]
_MSA = [
    ("inputs.embed", "embed"),
    ("inputs.inputs", "project_inputs"),
    *_under(("blocks", ""), *_PAIR_STACK),
    *_under(
        ("outer.#", "blocks.#.outer_product_mean", "layers.#.outer_product_mean"),
        ("norm", "norm"),
        ("left", "W[0/2]", "input_proj[0/2]"),
        ("right", "W[1/2]", "input_proj[1/2]"),
        ("out", "Wout", "output_proj"),
    ),
    *_under(
        ("updates.#", "blocks.#", "layers.#"),
        *_under(("transition", "msa_transition"), *_TRANSITION),
        *_under(
            ("", "msa_pair_weighted_averaging"),
            ("bias.norm", "compute_bias.0", "bias_norm"),
            ("bias.project", "compute_bias.1", "bias_proj"),
            ("average.norm", "norm_single"),
            ("average.value", "Wv", "v_proj"),
            ("average.gate", "Wgate", "gate_proj"),
            ("average.out", "Wout", "o_proj"),
        ),
    ),
]
_TRUNK = [
    *_under(
        ("language_pair", "language_model"),
        ("down", "base_z_mlp.0.downproject", "single_to_pair.downproject"),
        ("hidden", "base_z_mlp.0.output_mlp.0", "single_to_pair.output_fc1"),
        ("out", "base_z_mlp.0.output_mlp.2", "single_to_pair.output_fc2"),
        ("norm", "base_z_mlp.1", "pair_output_norm"),
    ),
    *_under(("adapter", "lm_encoder"), *_PAIR_STACK),
    *_under(("msa", "msa_encoder"), *_MSA),
    ("recurrence.log_rate", "parcae_log_a", "parcae.log_state_decay"),
    ("recurrence.raw_interval", "parcae_log_delta", "parcae.log_delta"),
    ("recurrence.norm", "parcae_input_norm", "parcae.input_norm"),
    ("recurrence.drive.weight", "parcae_b_cont", "parcae.input_matrix_continuous"),
    *_under(("blocks", "folding_trunk"), *_PAIR_STACK),
    ("readout.project", "parcae_readout", "parcae.out_proj"),
    *_under(("readout_blocks", "parcae_coda", "parcae.output_stack"), *_PAIR_STACK),
]
_SIGNAL_TRANSITION = [
    ("norm", "norm"),
    ("swiglu.gate", "a_proj", "mlp.gate_up_proj[0/2]"),
    ("swiglu.value", "b_proj", "mlp.gate_up_proj[1/2]"),
    ("swiglu.out", "out_proj", "mlp.down_proj"),
]
_ADAPTIVE_NORM = [
    ("norm.weight", "s_scale", "cond_norm.weight"),
    ("scale", "s_gate", "gate_proj"),
    ("shift", "s_shift", "shift_proj"),
]
_TOKEN_BLOCKS = [
    *_under(
        ("", "attn_blocks.#", "layers.#"),
        *_under(("modulations.#.norms.0", "adaln", "input_layernorm"), *_ADAPTIVE_NORM),
        ("modulations.#.attention_gate", "out_gate", "attn_gate"),
        ("biases.#.norm", "pair_norm"),
        ("biases.#.project", "pair_bias_proj"),
        ("blocks.#.attention.query", "q_proj", "self_attn.q_proj"),
        ("blocks.#.attention.key", "kv_proj[0/2]", "self_attn.k_proj"),
        ("blocks.#.attention.value", "kv_proj[1/2]", "self_attn.v_proj"),
        ("blocks.#.attention.gate", "g_proj", "self_attn.gate_proj"),
        ("blocks.#.attention.out", "out_proj", "self_attn.o_proj"),
    ),
    *_under(
        ("", "transition_blocks.#", "layers.#"),
        *_under(("modulations.#.norms.1", "adaln", "post_attention_layernorm"), *_ADAPTIVE_NORM),
        ("modulations.#.transition_gate", "output_gate", "mlp_gate"),
        *_under(("blocks.#", ""), *_swiglu("lin_swish", "lin_out")),
    ),
]
_DENOISER = [
    *_under(
        ("", "conditioning"),
        ("signals.pair.norm", "z_input_norm", "pair_input_norm"),
        ("signals.pair.project", "z_proj", "pair_proj"),
        ("signals.single.norm", "s_input_norm", "single_input_norm"),
        ("signals.single.project", "s_proj", "single_proj"),
        ("time.frequency", "fourier.w", "fourier.frequencies"),
        ("time.phase", "fourier.b", "fourier.phases"),
        ("time.out.norm", "noise_norm"),
        ("time.out.project", "noise_proj"),
        *_under(
            ("pair_transitions.#", "z_transitions.#", "pair_transition_#"), *_SIGNAL_TRANSITION
        ),
        *_under(
            ("single_transitions.#", "s_transitions.#", "single_transition_#"), *_SIGNAL_TRANSITION
        ),
    ),
    *_under(("", "atom_encoder"), *_ATOM_ENCODER),
    ("step_inputs.position", "atom_encoder.coords_linear", "coords_linear"),
    ("add_signal.signal.norm", "s_step_norm", "single_step_norm"),
    ("add_signal.signal.project", "s_to_token", "single_to_token"),
    *_under(("", "token_transformer"), *_TOKEN_BLOCKS),
    ("unpool.tokens.norm", "token_norm"),
    ("unpool.tokens.project", "atom_decoder.token_to_atom_linear"),
    *_under(("decoder", "atom_decoder"), *_ATOM_STACK),
    ("denoised.update.norm", "atom_decoder.norm"),
    ("denoised.update.project", "atom_decoder.output_linear"),
]
_CONFIDENCE = [
    *_under(
        ("features", "", "input_embedder"),
        ("input_norm", "s_inputs_norm", "single_inputs_norm"),
        ("pair_norm", "z_norm", "pair_norm"),
        ("row", "s_to_z", "single_to_pair"),
        ("column", "s_to_z_transpose", "single_to_pair_transpose"),
        ("row_factor", "s_to_z_prod_in1", "single_to_pair_prod_in1"),
        ("column_factor", "s_to_z_prod_in2", "single_to_pair_prod_in2"),
        ("product", "s_to_z_prod_out", "single_to_pair_prod_out"),
    ),
    ("features.edges", "boundaries"),
    ("features.distance", "dist_bin_pairwise_embed"),
    *_under(("blocks", "folding_trunk"), *_PAIR_STACK),
    ("heads.pool_logit", "row_attention_pooling.attn_proj"),
    ("heads.pool_out", "row_attention_pooling.out_proj"),
    *(
        (f"heads.{head}.norm", f"{head}_ln", f"{head}_layernorm")
        for head in ("pae", "pde", "plddt", "resolved")
    ),
    *((f"heads.{head}.project", f"{head}_head") for head in ("pae", "pde")),
    *((f"heads.{head}.slots", f"{head}_weight") for head in ("plddt", "resolved")),
]
_FOLDING = [
    *_under(
        ("language", "language_model"),
        ("tokeniser.mixing_logits", "base_z_combine", "layer_weights"),
        ("mixture.norm", "base_z_linear.0", "pair_input_norm"),
        ("mixture.project", "base_z_linear.1", "pair_proj"),
    ),
    *_under(
        ("embedder", "", "input_embedder"),
        *_under(("", "inputs_embedder.atom_attention_encoder", "atom_encoder"), *_ATOM_ENCODER),
        ("pair.row", "z_init_1", "pair_init_1"),
        ("pair.column", "z_init_2", "pair_init_2"),
        ("pair.relative", "rel_pos.embed"),
        ("pair.bond", "token_bonds"),
    ),
    *_under(("trunk", ""), *_TRUNK),
    *_under(("sampler.denoiser", "structure_head.diffusion_module", "structure_head"), *_DENOISER),
    *_under(("confidence", "confidence_head"), *_CONFIDENCE),
]
_LANGUAGE = _under(
    ("language", ""),
    ("tokeniser.embedding", "embed", "embed_tokens"),
    ("mixture.last_norm", "transformer.norm", "norm"),
    *_under(
        ("blocks.#", "transformer.blocks.#", "layers.#"),
        ("norm.weight", "attn.layernorm_qkv.layer_norm_weight", "input_layernorm.weight"),
        ("norm.bias", "attn.layernorm_qkv.layer_norm_bias", "input_layernorm.bias"),
        ("query", "attn.layernorm_qkv[0/3]", "self_attn.q_proj"),
        ("key", "attn.layernorm_qkv[1/3]", "self_attn.k_proj"),
        ("value", "attn.layernorm_qkv[2/3]", "self_attn.v_proj"),
        ("query_norm", "attn.q_ln", "self_attn.q_norm"),
        ("key_norm", "attn.k_ln", "self_attn.k_norm"),
        ("out", "attn.out_proj", "self_attn.o_proj"),
        ("transition_norm.weight", "ffn.layer_norm_weight", "post_attention_layernorm.weight"),
        ("transition_norm.bias", "ffn.layer_norm_bias", "post_attention_layernorm.bias"),
        ("swiglu.gate.weight", "ffn.fc1_weight[0/2]", "mlp.gate_proj.weight"),
        ("swiglu.value.weight", "ffn.fc1_weight[1/2]", "mlp.up_proj.weight"),
        ("swiglu.out.weight", "ffn.fc2_weight", "mlp.down_proj.weight"),
    ),
)
_ROWS = {
    ours: (in_esmc, native, ported)
    for in_esmc, rows in ((False, _FOLDING), (True, _LANGUAGE))
    for ours, native, ported in rows
}


@dataclasses.dataclass(frozen=True, kw_only=True)
class Layout:
    """Upstream lets ESMC's names come from one package and the others from the other."""

    ported: bool
    language_ported: bool

    def source(self, parameter: str) -> Source:
        """ESMC's names start with `esmc.`, wherever it is stored."""
        number = re.search(r"(?<=\.)\d+(?=\.)", parameter)
        key = re.sub(r"(?<=\.)\d+(?=\.)", "#", parameter, count=1)
        module, _, leaf = key.rpartition(".")
        suffix = "" if key in _ROWS else f".{leaf}"
        in_esmc, native, ported = _ROWS[module if suffix else key]
        name = ported if (self.language_ported if in_esmc else self.ported) else native
        name, _, share = name.replace("#", number[0] if number else "").partition("[")
        parts = map(int, re.findall(r"\d+", share))
        return Source("esmc." * in_esmc + name + suffix, *parts)
