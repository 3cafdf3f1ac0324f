"""Where each of our tensors stands in a released checkpoint."""

import re

_TRIANGLE_MULTIPLICATION = {
    "norm": "layer_norm_in",
    "left": "linear_a_p",
    "left_gate": "linear_a_g",
    "right": "linear_b_p",
    "right_gate": "linear_b_g",
    "out_norm": "layer_norm_out",
    "out": "linear_z",
    "out_gate": "linear_g",
}
_ATTENTION = {ours: f"linear_{ours[0]}" for ours in ("query", "key", "value", "gate", "out")}
_SWIGLU = {"gate": "swiglu.linear_a", "value": "swiglu.linear_b", "out": "linear_out"}
_ADAPTIVE_NORM = {"norm": "layer_norm_s", "scale": "linear_g", "shift": "linear_s"}
_PAIR_BIAS = {"norm": "layer_norm_z", "project": "linear_z"}


def _under(ours: str, theirs: str, names: dict[str, str]) -> dict[str, str]:
    """Prefix both sides of a table. `#` stands for a block's number."""

    def join(prefix: str, name: str) -> str:
        return f"{prefix}.{name}" if prefix else name

    return {join(ours, key): join(theirs, value) for key, value in names.items()}


def _projection(ours: str, norm: str, project: str) -> dict[str, str]:
    return {f"{ours}.norm": norm, f"{ours}.project": project}


_TRANSITION = {"norm": "layer_norm", **_under("swiglu", "", _SWIGLU)}
_TRIANGLE_ATTENTION = {
    **_projection("bias", "layer_norm", "linear_z"),
    **_under("attention", "mha", _ATTENTION),
}
_PAIR_BLOCK = {
    **_under("outgoing", "tri_mul_out", _TRIANGLE_MULTIPLICATION),
    **_under("incoming", "tri_mul_in", _TRIANGLE_MULTIPLICATION),
    **_under("starting", "tri_att_start", _TRIANGLE_ATTENTION),
    **_under("ending", "tri_att_end", _TRIANGLE_ATTENTION),
    **_under("transition", "pair_transition", _TRANSITION),
}
_PAIRFORMER_BLOCK = {
    **_under("pair", "pair_stack", _PAIR_BLOCK),
    **_under("bias", "attn_pair_bias", _PAIR_BIAS),
    "attention.norm": "attn_pair_bias.layer_norm_a",
    **_under("attention.attention", "attn_pair_bias.mha", _ATTENTION),
    **_under("transition", "single_transition", _TRANSITION),
}


def _transformer(*attention_norms: str) -> dict[str, str]:
    attention, transition = "blocks.#.attention_pair_bias", "blocks.#.conditioned_transition"
    names = {
        **_projection("biases.#", "layer_norm_z", f"{attention}.linear_z"),
        "modulations.#.attention_gate": f"{attention}.linear_ada_out",
        "modulations.#.transition_gate": f"{transition}.linear_g",
        **_under("blocks.#.attention", f"{attention}.mha", _ATTENTION),
        **_under("blocks.#.swiglu", transition, _SWIGLU),
    }
    norms = [*(f"{attention}.{norm}" for norm in attention_norms), f"{transition}.layer_norm"]
    for index, norm in enumerate(norms):
        names |= _under(f"modulations.#.norms.{index}", norm, _ADAPTIVE_NORM)
    return names


_ATOM_TRANSFORMER = _transformer("layer_norm_a_q", "layer_norm_a_k")
_ATOM_FEATURES = {
    "position": "linear_ref_pos",
    "charge": "linear_ref_charge",
    "present": "linear_ref_mask",
    "element": "linear_ref_element",
    "name": "linear_ref_atom_chars",
    "offset": "linear_ref_offset",
    "closeness": "linear_inv_sq_dists",
    "same_residue": "linear_valid_mask",
}
_ATOM_ENCODER = {
    **_under("features", "ref_atom_feature_embedder", _ATOM_FEATURES),
    "pair_update.query": "linear_l",
    "pair_update.key": "linear_m",
    "pair_update.mlp.#": "pair_mlp.#",
    "pool.project": "linear_q.0",
}
_EMBEDDER = {
    **_under("", "atom_attn_enc", _ATOM_ENCODER),
    **_under("transformer", "atom_attn_enc.atom_transformer", _ATOM_TRANSFORMER),
    "states.single": "linear_s",
    "states.row": "linear_z_i",
    "states.column": "linear_z_j",
    "states.relative": "linear_relpos",
    "states.bond": "linear_token_bonds",
}
_TEMPLATE_FEATURES = {
    "norm": "layer_norm_z",
    "pair": "linear_z",
    "distance": "dgram_linear",
    "row_type": "aatype_linear_1",
    "column_type": "aatype_linear_2",
    "anchored": "pseudo_beta_mask_linear",
    "framed": "backbone_mask_linear",
    **{f"direction.{index}": f"{axis}_linear" for index, axis in enumerate("xyz")},
}
_TEMPLATES = {
    **_under("features", "template_pair_embedder", _TEMPLATE_FEATURES),
    **_under("blocks.#", "template_pair_stack.blocks.#", _PAIR_BLOCK),
    "add.norm": "template_pair_stack.layer_norm",
    "update.project": "linear_t",
}
_OUTER_PRODUCT = {
    "norm": "layer_norm",
    "left": "linear_1",
    "right": "linear_2",
    "out": "linear_out",
}
_AVERAGE = {"norm": "layer_norm_m", "value": "linear_v", "gate": "linear_g", "out": "linear_o"}
_MSA_BLOCK = {
    **_under("products.#", "outer_product_mean", _OUTER_PRODUCT),
    **_under("updates.#.bias", "msa_att_row", _PAIR_BIAS),
    **_under("updates.#.average", "msa_att_row", _AVERAGE),
    **_under("updates.#.transition", "msa_transition", _TRANSITION),
    **_under("pairs.#", "pair_stack", _PAIR_BLOCK),
}
_TRUNK = {
    **_projection("recycle_single", "layer_norm_s", "linear_s"),
    **_projection("recycle_pair", "layer_norm_z", "linear_z"),
    **_under("templates", "template_embedder", _TEMPLATES),
    "msa.features.cell": "msa_module_embedder.linear_m",
    "msa.features.token": "msa_module_embedder.linear_s_input",
    **_under("msa", "msa_module.blocks.#", _MSA_BLOCK),
    **_under("blocks.#", "pairformer_stack.blocks.#", _PAIRFORMER_BLOCK),
}
_CONDITIONING = {
    **_projection("signals.single", "layer_norm_s", "linear_s"),
    **_projection("signals.pair", "layer_norm_z", "linear_z"),
    **_projection("time.out", "layer_norm_n", "linear_n"),
    "time": "fourier_emb",
    **_under("pair_transitions.#", "transition_z.#", _TRANSITION),
    **_under("single_transitions.#", "transition_s.#", _TRANSITION),
}
_NOISY_POSITIONS = {
    **_projection("atom_signals.single", "layer_norm_s", "linear_s"),
    **_projection("atom_signals.pair", "layer_norm_z", "linear_z"),
    "step_inputs.position": "linear_r",
}
_DENOISER = {
    **_under("", "diffusion_conditioning", _CONDITIONING),
    **_under("", "atom_attn_enc", _ATOM_ENCODER),
    **_under("", "atom_attn_enc.noisy_position_embedder", _NOISY_POSITIONS),
    **_under("encoder", "atom_attn_enc.atom_transformer", _ATOM_TRANSFORMER),
    **_projection("add_signal.signal", "layer_norm_s", "linear_s"),
    **_under("", "diffusion_transformer", _transformer("layer_norm_a")),
    **_projection("unpool.tokens", "layer_norm_a", "atom_attn_dec.linear_q_in"),
    **_under("decoder", "atom_attn_dec.atom_transformer", _ATOM_TRANSFORMER),
    **_projection("denoised.update", "atom_attn_dec.layer_norm", "atom_attn_dec.linear_q_out"),
}
_HEAD = {"0": "layer_norm", "1": "linear"}
_CONFIDENCE = {
    "distogram.project": "distogram.linear",
    "features.row": "pairformer_embedding.linear_i",
    "features.column": "pairformer_embedding.linear_j",
    "features.distance": "pairformer_embedding.linear_distance",
    **_under("blocks.#", "pairformer_embedding.pairformer_stack.blocks.#", _PAIRFORMER_BLOCK),
    **_under("heads.pae", "pae", _HEAD),
    **_under("heads.pde", "pde", _HEAD),
    **_under("heads.plddt", "plddt", _HEAD),
    **_under("heads.resolved", "experimentally_resolved", _HEAD),
}
_MODULES = {
    **_under("embedder", "input_embedder", _EMBEDDER),
    **_under("trunk", "", _TRUNK),
    **_under("sampler.denoiser", "diffusion_module", _DENOISER),
    **_under("confidence", "aux_heads", _CONFIDENCE),
}
_TENSORS = {"frequency": "w", "phase": "b"}


def released_name(ours: str) -> str:
    module, _, tensor = ours.rpartition(".")
    number = re.search(r"\d+", module)
    if module in _MODULES or number is None:
        theirs = _MODULES[module]
    else:
        theirs = _MODULES[module.replace(number[0], "#", 1)].replace("#", number[0])
    return f"{theirs}.{_TENSORS.get(tensor, tensor)}"
