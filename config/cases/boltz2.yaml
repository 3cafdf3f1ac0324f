# Boltz-2's cases. families/boltz2/reference/featurise.py describes their `extras`.

qualification:
  cases:
    boltz2_complex:
      chains: [alphabet, alphabet, ubiquitin_start]
      msa_rows: {alphabet: 6, ubiquitin_start: 20}
      options: {samples: 2, steps: 20, recycles: 2}
    boltz2_conditioned:
      chains: [ubiquitin_start, barstar_end, alphabet]
      options: {samples: 2, steps: 10, recycles: 1}
      extras:
        method: solution nmr
        cyclic: [B]
        constraints:
          - bond: {atom1: [B, 6, SG], atom2: [C, 5, SG]}
          - pocket: {binder: B, contacts: [[A, 4], [C, 9]], max_distance: 7.5, force: true}
          - contact: {token1: [A, 20], token2: [C, 2], max_distance: 12}
          - contact: {token1: [A, 1], token2: [A, 30], max_distance: 4.5, force: true}
        templates:
          - {chains: [A, B], threshold: 12.0}
          - {chains: [C]}

  suites:
    boltz2.demo: [peptide, boltz2_complex, boltz2_conditioned]
    boltz2.full_size_cpu: [peptide]
    boltz2.full_size_gpu: [ubiquitin, barnase_barstar, dpp4]

bench:
  by_model:
    boltz2: {msa_rows: 1024, steps: 200, recycles: 3}
