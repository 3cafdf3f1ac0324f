# ESMFold2's cases. A pass of its trunk is costly, so only the smallest takes upstream's 20 recycles.

qualification:
  cases:
    ubiquitin_20_recycles:
      chains: [ubiquitin]
      options: {samples: 1, steps: 200, recycles: 20}
    dpp4_1_recycle:
      chains: [dpp4]
      msa_rows: {dpp4: 1100}
      options: {samples: 1, steps: 50, recycles: 1}
    # Copies, an unknown residue with its bonds, and alignments of two depths and none.
    four_chains:
      chains: [alphabet, barstar_end, alphabet, ubiquitin_start]
      msa_rows: {alphabet: 6, barstar_end: 20}
      options: {samples: 2, steps: 14, recycles: 1}
    # More rows than a pass takes.
    deep_alignment:
      chains: [barstar_end]
      msa_rows: {barstar_end: 1100}
      options: {samples: 1, steps: 2, recycles: 2}
    peptide_brief:
      chains: [alphabet]
      msa_rows: {alphabet: 6}
      options: {samples: 1, steps: 50, recycles: 1}

  suites:
    esmfold2.demo: [ubiquitin, four_chains, deep_alignment]
    esmfold2.full_size_cpu: [peptide_brief]
    esmfold2.full_size_gpu: [ubiquitin_20_recycles, barnase_barstar, dpp4_1_recycle]

bench:
  by_model:
    esmfold2: {msa_rows: 0, steps: 200, recycles: 20}
