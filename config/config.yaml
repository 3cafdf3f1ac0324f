# Defaults. Change them with `--config KEY=VALUE` or `--configfile FILE`; see docs/workflow.md.

manifest: null # FASTA; the shipped examples if none
msas: [] # A3M files or folders, matched to chains by their query
models: [openfold3]
weights: null # released, synthetic or demo; released once a manifest or checkpoint is named

seed: 42
samples: null # these three default to the model's own
steps: null
recycles: null
format: cif

backend: null # tensorrt where a GPU is present, else cpu
precision: null # of the bundle that folds; bf16 on tensorrt, fp32 on cpu
fused: true # our kernels for the hot blocks; they exist for tensorrt in bf16
max_tokens: 2048

results: results
cache: null # $FOLDLINE_CACHE, else foldline in $XDG_CACHE_HOME or ~/.cache
runtime: null # foldline-run beside this Python, else on the PATH

# Each of these maps a model to what you already have.
checkpoints: {} # the released file or folder
huggingface: {} # a commit of the gated repository, to fetch from there
bundles: {} # a bundle to fold with, instead of building one
reference_python: {} # an interpreter with the pinned upstream package

variants: {} # maps a model to another of its pinned checkpoints
unpinned: [] # models whose folder in `checkpoints` may hold another revision

pins: null # config/pins.yaml
tolerances: null # config/tolerances.yaml
cases: null # names from config/cases.yaml; the suite for these weights and back end if none

bench:
  sequence: dpp4 # cut or repeated to each size
  tokens: [256, 768]
  msa_rows: 1023 # in the A3M file; OpenFold3 repeats the query, which makes 1,024
  samples: 1
  steps: 200
  recycles: 3
  runs: 5 # ours, after two to warm up
  reference_runs: 1
  by_model: {} # a model's own msa_rows, steps and recycles
