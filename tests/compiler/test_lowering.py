import dataclasses
import io
import json
import os
import subprocess
import sys

import pytest
import torch

from foldline.compiler.engine_check import run_graph
from foldline.compiler.lower import Lowering
from foldline.compiler.onnx_files import write_onnx
from foldline.layers.block import Block
from foldline.layers.pairformer import PairBlock
from foldline.layers.transition import GridTransition
from foldline.layers.triangle import TriangleMultiplication

COMPILE = """
import hashlib, json, sys
from foldline.compiler.cubins import compile_kernel
entry, cubin = compile_kernel(json.loads(sys.argv[1]), int(sys.argv[2]))
print(json.dumps(entry | {"digest": hashlib.sha256(cubin).hexdigest(), "elf": cubin[1:4].decode()}))
"""


def start(*, fused, width=32):
    m = Lowering(io.BytesIO(), narrow="bf16", fused=fused, max_tokens=64)
    m.stage("only")
    tokens = m.pad(m.job_axis("tokens", of="mask", limit=64), 16)
    return m, m.zeros([tokens, tokens, width], "narrow"), m.input("mask", [tokens], "f32")


def test_like_blocks_share_a_graph_and_unlike_ones_do_not():
    m, pair, mask = start(fused=False)
    for _ in range(3):
        pair = PairBlock(32, 2, expansion=2)(m, pair, mask)
    calls = [step["graph"] for step in m.program()["stages"][0]["steps"] if step["op"] == "graph"]
    assert calls == [0, 1, 2, 3, 4] * 3


def test_a_fused_pair_block_is_all_kernels():
    m, pair, mask = start(fused=True)
    PairBlock(32, 2, expansion=2)(m, pair, mask)
    assert not m.graphs
    assert [step["op"] for step in m.program()["stages"][0]["steps"][2:]] == ["kernel"] * 13


def test_a_width_that_the_kernels_cannot_tile_is_refused():
    m, pair, _ = start(fused=True, width=48)
    with pytest.raises(ValueError, match="not 48; use `fused: false`"):
        m.run(GridTransition(48, 2), pair)


def test_reading_a_replaced_value_is_refused():
    m, pair, _ = start(fused=False)
    m.run(GridTransition(32, 2), pair)
    with pytest.raises(ValueError, match="an update has replaced"):
        m.run(GridTransition(32, 2), pair)


def test_an_output_shape_that_a_program_cannot_state_is_refused():
    class DropsOne(Block):
        def forward(self, x):
            return x[1:]

    m, _, mask = start(fused=False)
    with pytest.raises(ValueError, match="not a product of the inputs' sizes"):
        m.run(DropsOne(), mask)


def test_one_graph_serves_other_sizes_and_weights(tmp_path):
    m, pair, mask = start(fused=False)
    m.run(TriangleMultiplication(32, outgoing=False), pair, mask)
    (graph,) = m.graphs.values()
    write_onnx([graph], tmp_path)
    torch.manual_seed(0)
    for tokens in (1, 23):
        block = TriangleMultiplication(32, outgoing=False).bfloat16().float().requires_grad_(False)
        pair, mask = torch.randn(tokens, tokens, 32).bfloat16(), (torch.arange(tokens) != 2).float()
        weights = [p.bfloat16() if p.ndim == 2 else p for p in block.parameters()]
        inputs = dict(zip(graph.input_names, [pair, mask, *weights], strict=True))
        actual = run_graph(tmp_path / f"{graph.name}.onnx", inputs, {"out0": pair})["out0"]
        torch.testing.assert_close(actual, block(pair.float(), mask).bfloat16())


def test_a_kernel_compiles_to_the_same_bytes_and_fits_a_smaller_gpu(tmp_path):
    m, pair, _ = start(fused=True, width=128)
    m.run(GridTransition(128, 4), pair)
    (kernel,) = [{"name": name, **dataclasses.asdict(k)} for k, name in m.kernels.items()]

    def compile_for(compute_capability, cache):
        env = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path / cache)}
        command = [sys.executable, "-c", COMPILE, json.dumps(kernel), str(compute_capability)]
        return json.loads(subprocess.run(command, env=env, stdout=subprocess.PIPE).stdout)

    hopper = compile_for(90, "first")
    assert hopper["elf"] == "ELF"
    assert hopper == compile_for(90, "second")
    assert compile_for(89, "first")["shared_bytes"] <= 99 * 1024 < hopper["shared_bytes"]
