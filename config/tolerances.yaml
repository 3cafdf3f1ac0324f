# Every qualification gate. A gate bounds its metric by `max`, or by `max_times_drift` times the
# error of upstream's same stage forced to bf16. `precisions` defaults to both.

- gate: integer_feature # elements that differ
  max: 0
  reason: An index or a count is right or wrong.

- gate: float_feature # largest absolute error
  max: 1.0e-5
  reason: >-
    Features are fractions, charges and positions of a few Å, a handful of fp32 operations from
    their source. Rounding moves those by about 1e-6.

- gate: stage # relative L2 error
  precisions: [fp32]
  max: 1.0e-4
  reason: >-
    Another order of fp32 sums moves a stage by about 1e-6, and a fault in its wiring by 1e-3 or
    more.

- gate: stage # relative L2 error
  precisions: [bf16]
  max_times_drift: 2
  reason: >-
    How far bf16 moves a stage depends on its weights and input, so upstream sets the scale. We
    round in other places than autocast does, which may cost as much again.

- gate: score_array # relative L2 error
  max: 1.0e-4
  reason: Scores are fp32 arithmetic on the reference's own logits, in either precision.

- gate: score # largest absolute error
  max: 1.0e-4
  reason: >-
    As score_array, but absolute: ipTM is zero for one chain, and a clash adds -100 to a ranking.

- gate: trajectory # RMSD of all atoms
  precisions: [fp32]
  max: 0.01
  reason: >-
    In Å, a hundredth of a bond's length. With random weights bf16 has no such gate, since the
    sampler amplifies rounding without a learnt structure to return to.
