# Everything that Foldline takes from a model's publisher. The checkpoint's size and digest come
# from public projects that pin the same file, and have not yet been checked against a download.
openfold3:
  reference:
    package: openfold3
    version: 0.5.0
    sha256: 9948071ed086ec063dac2b7d47a8d31a352536baab80a23f436158dbedfde721
    source: https://github.com/aqlaboratory/openfold-3
    commit: c4771653c5d0a3ebb0b3af71b05efd64bc44ee86
  # Of the code and the weights. Each text is a file in this repository, and goes into the bundle.
  licences:
    Apache-2.0: LICENSE
  checkpoint:
    name: of3-ob-2025-06-30-174k.pt
    size: 2287872989
    sha256: bd43301c011d5f87580d3e8b548658869433e4488399feb03035ba248f8e29e4
    url: https://openfold3-data.s3.amazonaws.com/openfold3-parameters/of3-ob-2025-06-30-174k.pt
    huggingface:
      repository: OpenFold/OpenFold3
      folder: checkpoints
    superseded: [of3-p2-145k.pt, of3-p2-155k.pt, of3_ft3_v1.pt]
