# Everything that Foldline takes from a model's publisher. The checkpoints' sizes and digests come
# from public projects that pin the same files, and have not yet been checked against a download.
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

boltz2:
  reference:
    package: boltz
    version: 2.2.1
    sha256: b8c62bbdede1922931d9203118f62c858f11aa699bf91fd4c05a5ed6a6d8b4fc
    source: https://github.com/jwohlwend/boltz
    commit: cb04aeccdd480fd4db707f0bbafde538397fa2ac
  licences:
    MIT: licences/boltz2/LICENSE
  checkpoint:
    name: boltz2_conf.ckpt
    size: 2286561469
    sha256: 090e82ac8c92f5e943fa1b39e7410a44027bea7243c0bbb3caa67a77fc1428e1
    url: https://huggingface.co/boltz-community/boltz-2/resolve/6fdef46d763fee7fbb83ca5501ccceff43b85607/boltz2_conf.ckpt

esmfold2:
  reference:
    package: esm
    version: 3.4.1.post1
    sha256: f9e62b363519860d27762989871a531cdbd02d69c824cc8c8a1047b16dce3ef6
    source: https://github.com/Biohub/esm
    commit: bf343ba264b650dff7a073643725f9aaa1fdbe8d # of 3.4.1
    ignore_requires_python: true # it declares 3.12, and runs on 3.11
  licences:
    MIT: licences/esmfold2/LICENSE
  checkpoint:
    files:
      config.json:
        name: config.json
        size: 2337
        sha256: e9ec2496ec433a1dce18627ed4bf3785b4ce0c1d69e4bb4663dad1ab895da012
        url: https://huggingface.co/biohub/ESMFold2/resolve/1ebf0e3481a5184eb6171d40615c79e384b48796/config.json
      model.safetensors:
        name: model.safetensors
        size: 939505228
        sha256: 138fd4350d6892b81ce6be7ff9bf5a93ae9d4d3751f46a27438a3f9f0dcefa0e
        url: https://huggingface.co/biohub/ESMFold2/resolve/1ebf0e3481a5184eb6171d40615c79e384b48796/model.safetensors
      <<: &language_model
        ESMC-6B/config.json:
          name: config.json
          size: 341
          sha256: c5566fab6a17fd674141331fe75de917b7904d99fb7a410d2b1593c21e576913
          url: https://huggingface.co/biohub/ESMC-6B/resolve/45b0fa5d7fb06faefbd5e3b89bdcef35d564e79a/config.json
        ESMC-6B/model.safetensors.index.json:
          name: model.safetensors.index.json
          size: 97349
          sha256: 6846456e20e6ee2c37461f7bfc21d316d69bdaf165b925691afcb39e583244da
          url: https://huggingface.co/biohub/ESMC-6B/resolve/45b0fa5d7fb06faefbd5e3b89bdcef35d564e79a/model.safetensors.index.json
        ESMC-6B/model-00001-of-00006.safetensors:
          name: model-00001-of-00006.safetensors
          size: 4864457920
          sha256: bd90149ff223e6ac1a0cac6147a5ae0df20d3a21df4f65356a1f19cd14f4aa8a
          url: https://huggingface.co/biohub/ESMC-6B/resolve/45b0fa5d7fb06faefbd5e3b89bdcef35d564e79a/model-00001-of-00006.safetensors
        ESMC-6B/model-00002-of-00006.safetensors:
          name: model-00002-of-00006.safetensors
          size: 4971211344
          sha256: f75e2144d8269fe2eb4b3e0823fb089b94f176d8024153e85b8fb573a42294fa
          url: https://huggingface.co/biohub/ESMC-6B/resolve/45b0fa5d7fb06faefbd5e3b89bdcef35d564e79a/model-00002-of-00006.safetensors
        ESMC-6B/model-00003-of-00006.safetensors:
          name: model-00003-of-00006.safetensors
          size: 4863752992
          sha256: f699f01ecc9691d9c6470492765fe54b8b5d2e9f277c139e89427433ffdfe0b2
          url: https://huggingface.co/biohub/ESMC-6B/resolve/45b0fa5d7fb06faefbd5e3b89bdcef35d564e79a/model-00003-of-00006.safetensors
        ESMC-6B/model-00004-of-00006.safetensors:
          name: model-00004-of-00006.safetensors
          size: 4971211344
          sha256: 46add1b7be098bbfdc3073884851ba3057f1b33ea23a158b650a37007dabd13d
          url: https://huggingface.co/biohub/ESMC-6B/resolve/45b0fa5d7fb06faefbd5e3b89bdcef35d564e79a/model-00004-of-00006.safetensors
        ESMC-6B/model-00005-of-00006.safetensors:
          name: model-00005-of-00006.safetensors
          size: 4863752992
          sha256: 1e1cb62f060a34e18f54a31a76683ef888b8cec59e73315f5b31d25d45a1f88c
          url: https://huggingface.co/biohub/ESMC-6B/resolve/45b0fa5d7fb06faefbd5e3b89bdcef35d564e79a/model-00005-of-00006.safetensors
        ESMC-6B/model-00006-of-00006.safetensors:
          name: model-00006-of-00006.safetensors
          size: 873762296
          sha256: 56c73e13ae96e777ce65eee99364056069ef93b646470f352f83c5f1037b1b18
          url: https://huggingface.co/biohub/ESMC-6B/resolve/45b0fa5d7fb06faefbd5e3b89bdcef35d564e79a/model-00006-of-00006.safetensors
  variants:
    fast:
      files:
        config.json:
          name: config.json
          size: 2338
          sha256: d24456b797ddcfb60ac6c53621b550db5e14b1575ee2d9ab5a380eb5b09902f2
          url: https://huggingface.co/biohub/ESMFold2-Fast/resolve/c6c7958d63f5f2f1f0fed0bb9462316f8ccceea6/config.json
        model.safetensors:
          name: model.safetensors
          size: 755416924
          sha256: 60ca19f2898188beba92944365f7b909efd9c99212f5018af75cc47cd9a6184a
          url: https://huggingface.co/biohub/ESMFold2-Fast/resolve/c6c7958d63f5f2f1f0fed0bb9462316f8ccceea6/model.safetensors
        <<: *language_model
