# The qualification's cases. Their alignments are generated, and hold no evolutionary information.

qualification:
  sequences:
    # Human ubiquitin, as in PDB entry 1UBQ.
    ubiquitin: MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDKEGIPPDQQRLIFAGKQLEDGRTLSDYNIQKESTLHLVLRLRGG
    # The mature chains of UniProt P00648 and P11540.
    barnase: AQVINTFDGVADYLQTYHKLPDNYITKSEAQALGWVASKGNLADVAPGKSIGGDIFSNREGKLPGKSGRTWREADINYTSGFRNSDRILYSSDWLIYKTTDHYQTFTKIR
    barstar: KKAVINGEQIRSISDLHQTLKKELALPEYYGENLDALWDCLTGWVEYPLVLEWRQFEQSKQLTENGAESVLQVFREAKAEGCDITIILS
    # Human dipeptidyl peptidase 4, UniProt P27487: 766 residues.
    dpp4: MKTPWKVLLGLLGAAALVTIITVPVVLLNKGTDDATADSRKTYTLTDYLKNTYRLKLYSLRWISDHEYLYKQENNILVFNAEYGNSSVFLENSTFDEFGHSINDYSISPDGQFILLEYNYVKQWRHSYTASYDIYDLNKRQLITEERIPNNTQWVTWSPVGHKLAYVWNNDIYVKIEPNLPSYRITWTGKEDIIYNGITDWVYEEEVFSAYSALWWSPNGTFLAYAQFNDTEVPLIEYSFYSDESLQYPKTVRVPYPKAGAVNPTVKFFVVNTDSLSSVTNATSIQITAPASMLIGDHYLCDVTWATQERISLQWLRRIQNYSVMDICDYDESSGRWNCLVARQHIEMSTTGWVGRFRPSEPHFTLDGNSFYKIISNEEGYRHICYFQIDKKDCTFITKGTWEVIGIEALTSDYLYYISNEYKGMPGGRNLYKIQLSDYTKVTCLSCELNPERCQYYSVSFSKEAKYYQLRCSGPGLPLYTLHSSVNDKGLRVLEDNSALDKMLQNVQMPSKKLDFIILNETKFWYQMILPPHFDKSKKYPLLLDVYAGPCSQKADTVFRLNWATYLASTENIIVASFDGRGSGYQGDKIMHAINRRLGTFEVEDQIEAARQFSKMGFVDNKRIAIWGWSYGGYVTSMVLGSGSGVFKCGIAVAPVSRWEYYDSVYTERYMGLPTPEDNLDHYRNSTVMSRAENFKQVEYLLIHGTADDNVHFQQSAQISKALVDVGVDFQAMWYTDEDHGIASSTAHQHIYTHMSHFIKQCFSLP
    # Invented: every standard residue once, and an unknown one.
    alphabet: MKWVCFYHRDEQNSTGAPILX
    # The ends of ubiquitin and barstar.
    ubiquitin_start: MQIFVKTLTGKTITLEVEPSDTIENVKAKIQDK
    barstar_end: AKAEGCDITIILS

  # msa_rows: the depth of each sequence's A3M file; none, and it is folded alone.
  # templates: how many to make from an experimental backbone. bonds: pairs of tokens, from 0.
  cases:
    ubiquitin:
      chains: [ubiquitin]
      options: {samples: 1, steps: 200, recycles: 3}
    barnase_barstar:
      chains: [barnase, barstar]
      msa_rows: {barnase: 1100, barstar: 300}
      options: {samples: 2, steps: 200, recycles: 3}
    barnase_barstar_brief:
      chains: [barnase, barstar]
      msa_rows: {barnase: 50, barstar: 12}
      options: {samples: 1, steps: 10, recycles: 1}
    dpp4:
      chains: [dpp4]
      msa_rows: {dpp4: 1100}
      options: {samples: 1, steps: 200, recycles: 3}
    homodimer:
      chains: [alphabet, alphabet]
      msa_rows: {alphabet: 6}
      options: {samples: 2, steps: 20, recycles: 2}
    templated:
      chains: [ubiquitin_start, barstar_end, alphabet]
      templates: 2
      bonds: [[2, 17], [40, 5], [38, 50]]
      options: {samples: 2, steps: 10, recycles: 1}
    peptide:
      chains: [alphabet]
      msa_rows: {alphabet: 6}
      options: {samples: 1, steps: 200, recycles: 3}

  suites:
    demo: [ubiquitin, barnase_barstar_brief, homodimer, templated]
    full_size_cpu: [peptide]
    full_size_gpu: [ubiquitin, barnase_barstar, dpp4]
