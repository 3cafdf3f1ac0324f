"""Where each of our tensors stands in a released checkpoint."""

import re
from collections.abc import Iterable


def _under(ours: str, theirs: str, names: dict[str, str]) -> dict[str, str]:
    """Prefix both sides of a table. `#` stands for a block's number."""

    def join(prefix: str, name: str) -> str:
        return ".".join(filter(None, (prefix, name)))

    return {join(ours, key): join(theirs, value) for key, value in names.items()}


def _projection(ours: str, theirs: str) -> dict[str, str]:
    """A norm and a linear layer, which upstream holds in a Sequential."""
    return _under(ours, theirs, {"norm": "0", "project": "1"})


_TRIANGLE_MULTIPLICATION = {
    "norm": "norm_in",
    "left": "p_in",
    "right": "p_in",
    "left_gate": "g_in",
    "right_gate": "g_in",
    "out_norm": "norm_out",
    "out": "p_out",
    "out_gate": "g_out",
}
_ATTENTION_PARTS = ("query", "key", "value", "gate", "out")
_ATTENTION = {ours: f"proj_{ours[0]}" for ours in _ATTENTION_PARTS}
_TRIANGLE_ATTENTION = {
    "bias.norm": "layer_norm",
    "bias.project": "linear",
    **{f"attention.{ours}": f"mha.linear_{ours[0]}" for ours in _ATTENTION_PARTS},
}
_TRANSITION = {"norm": "norm", "swiglu.gate": "fc1", "swiglu.value": "fc2", "swiglu.out": "fc3"}
_PAIR_BLOCK = {
    **_under("outgoing", "tri_mul_out", _TRIANGLE_MULTIPLICATION),
    **_under("incoming", "tri_mul_in", _TRIANGLE_MULTIPLICATION),
    **_under("starting", "tri_att_start", _TRIANGLE_ATTENTION),
    **_under("ending", "tri_att_end", _TRIANGLE_ATTENTION),
    **_under("transition", "transition_z", _TRANSITION),
}
_PAIRFORMER_BLOCK = {
    **_under("pair", "", _PAIR_BLOCK),
    **_projection("bias", "attention.proj_z"),
    "attention.norm": "pre_norm_s",
    **_under("attention.attention", "attention", _ATTENTION),
    **_under("transition", "transition_s", _TRANSITION),
}
_ADAPTIVE_NORM = {"norm": "s_norm", "scale": "s_scale", "shift": "s_bias"}
_TRANSFORMER = _under(
    "",
    "layers.#",
    {
        "modulations.#.attention_gate": "output_projection_linear",
        "modulations.#.transition_gate": "transition.output_projection.0",
        **_under("modulations.#.norms.0", "adaln", _ADAPTIVE_NORM),
        **_under("modulations.#.norms.1", "transition.adaln", _ADAPTIVE_NORM),
        **_under("blocks.#.attention", "pair_bias_attn", _ATTENTION),
        "blocks.#.swiglu.value": "transition.swish_gate.0",
        "blocks.#.swiglu.gate": "transition.swish_gate.0",
        "blocks.#.swiglu.scale": "transition.a_to_b",
        "blocks.#.swiglu.out": "transition.b_to_a",
    },
)
_ATOM_FEATURES = {
    "features.single": "embed_atom_features",
    "features.offset": "embed_atompair_ref_pos",
    "features.closeness": "embed_atompair_ref_dist",
    "features.same_residue": "embed_atompair_mask",
    "pair_update.query": "c_to_p_trans_q.1",
    "pair_update.key": "c_to_p_trans_k.1",
    "pair_update.mlp.#": "p_mlp.#",
}
_ATOM_ENCODER = {
    **_under("encoder", "atom_encoder.diffusion_transformer", _TRANSFORMER),
    "pool.project": "atom_to_token_trans.0",
}
_TOKEN_FEATURES = {
    "kind": "res_type_encoding",
    "profile": "msa_profile_encoding",
    "method": "method_conditioning_init",
    "modified": "modified_conditioning_init",
    "cyclic": "cyclic_conditioning_init",
    "polymer": "mol_type_conditioning_init",
}
_INPUT_EMBEDDER = {
    **_under("", "atom_encoder", _ATOM_FEATURES),
    **_under("", "atom_attention_encoder", _ATOM_ENCODER),
    **_under("tokens", "", _TOKEN_FEATURES),
    **_projection("biases.#", "atom_enc_proj_z"),
}
_PRIORS = {
    "positions.project": "rel_pos.linear_layer",
    "restraints": "contact_conditioning",
    "restraints.bond": "token_bonds",
    "restraints.bond_type": "token_bonds_type",
    "restraints.fourier.project": "contact_conditioning.fourier_embedding.proj",
    "restraints.contact": "contact_conditioning.encoder",
}
_TEMPLATES = {
    "features.norm": "z_norm",
    "features.pair": "z_proj",
    "features.template": "a_proj",
    **_under("blocks.#", "pairformer.layers.#", _PAIR_BLOCK),
    "add.norm": "v_norm",
    "update.project": "u_proj",
}
_AVERAGE = {
    "bias.norm": "norm_z",
    "bias.project": "proj_z",
    "average.norm": "norm_m",
    "average.value": "proj_m",
    "average.gate": "proj_g",
    "average.out": "proj_o",
}
_OUTER_PRODUCT = {"norm": "norm", "left": "proj_a", "right": "proj_b", "out": "proj_o"}
_MSA_BLOCK = {
    **_under("", "pair_weighted_averaging", _AVERAGE),
    **_under("transition", "msa_transition", _TRANSITION),
    **_under("product", "outer_product_mean", _OUTER_PRODUCT),
    **_under("pair", "pairformer_layer", _PAIR_BLOCK),
}
_TRUNK = {
    "states.single": "s_init",
    "states.row": "z_init_1",
    "states.column": "z_init_2",
    **_PRIORS,
    "recycle_single.norm": "s_norm",
    "recycle_single.project": "s_recycle",
    "recycle_pair.norm": "z_norm",
    "recycle_pair.project": "z_recycle",
    **_under("templates", "template_module", _TEMPLATES),
    "msa.features.cell": "msa_module.msa_proj",
    "msa.features.token": "msa_module.s_proj",
    **_under("msa.blocks.#", "msa_module.layers.#", _MSA_BLOCK),
    **_under("blocks.#", "pairformer_module.layers.#", _PAIRFORMER_BLOCK),
}
_CONDITIONING = {
    **_projection("signals.pair", "pairwise_conditioner.dim_pairwise_init_proj"),
    **_under("pair_transitions.#", "pairwise_conditioner.transitions.#", _TRANSITION),
    **_under("", "atom_encoder", _ATOM_FEATURES),
    **_projection("atom_signals.single", "atom_encoder.s_to_c_trans"),
    **_projection("atom_signals.pair", "atom_encoder.z_to_p_trans"),
    **_projection("encoder_biases.#", "atom_enc_proj_z.#"),
    **_projection("decoder_biases.#", "atom_dec_proj_z.#"),
    **_projection("biases.#", "token_trans_proj_z.#"),
}
_SINGLE_CONDITIONER = {
    "signals.single_norm": "norm_single",
    "signals.single": "single_embed",
    "time.fourier.project": "fourier_embed.proj",
    "time.out.norm": "norm_fourier",
    "time.out.project": "fourier_to_single",
    **_under("single_transitions.#", "transitions.#", _TRANSITION),
}
_SCORE_MODEL = {
    **_under("", "single_conditioner", _SINGLE_CONDITIONER),
    **_under("", "atom_attention_encoder", _ATOM_ENCODER),
    "step_inputs.position": "atom_attention_encoder.r_to_q_trans",
    **_projection("add_signal.signal", "s_to_a_linear"),
    **_under("", "token_transformer", _TRANSFORMER),
    "unpool.tokens.norm": "a_norm",
    "unpool.tokens.project": "atom_attention_decoder.a_to_q_trans",
    **_under("decoder", "atom_attention_decoder.atom_decoder.diffusion_transformer", _TRANSFORMER),
    **_projection("denoised.update", "atom_attention_decoder.atom_feat_to_atom_pos_update"),
}
_HEADS = ("pae_intra", "pae_inter", "pde_intra", "pde_inter", "plddt", "resolved")
_CONFIDENCE = {
    **_PRIORS,
    "states.input_norm": "s_inputs_norm",
    "states.single_norm": "s_norm",
    "states.pair_norm": "z_norm",
    "states.single": "s_input_to_s",
    "states.row": "s_to_z",
    "states.column": "s_to_z_transpose",
    "states.row_factor": "s_to_z_prod_in1",
    "states.column_factor": "s_to_z_prod_in2",
    "states.product": "s_to_z_prod_out",
    "structure": "",
    "structure.distance": "dist_bin_pairwise_embed",
    **_under("blocks.#", "pairformer_stack.layers.#", _PAIRFORMER_BLOCK),
    **{f"heads.{head}": f"confidence_heads.to_{head}_logits" for head in _HEADS},
}
_MODULES = {
    **_under("embedder", "input_embedder", _INPUT_EMBEDDER),
    **_under("trunk", "", _TRUNK),
    **_under("sampler.denoiser", "diffusion_conditioning", _CONDITIONING),
    **_under("sampler.denoiser", "structure_module.score_model", _SCORE_MODEL),
    **_under("confidence", "confidence_module", _CONFIDENCE),
    "confidence.distogram.project": "distogram_module.distogram",
}
_TENSORS = {"unspecified": "encoding_unspecified", "unselected": "encoding_unselected"}


def _released_name(ours: str) -> str:
    module, _, tensor = ours.rpartition(".")
    number = re.search(r"\d+", module)
    if number is None:
        theirs = _MODULES[module]
    else:
        theirs = _MODULES[module.replace(number[0], "#", 1)].replace("#", number[0])
    return f"{theirs}.{_TENSORS.get(tensor, tensor)}"


def released_parts(ours: Iterable[str]) -> dict[str, list[str]]:
    """For each released tensor, those of ours that are its equal slices of rows, in order."""
    parts: dict[str, list[str]] = {}
    # Upstream's SwiGLU has its values above its gates. Elsewhere the model's order holds.
    for name in sorted(ours, key=lambda name: ".swiglu.gate." in name):
        parts.setdefault(_released_name(name), []).append(name)
    return parts


def aliases(released: Iterable[str]) -> dict[str, str]:
    """A conditioned block holds its attention's gate twice, so a checkpoint lists it twice."""
    gate = ".output_projection_linear."
    return {name.replace(gate, ".output_projection.0."): name for name in released if gate in name}
