"""Foldline's workflow. docs/workflow.md describes its targets and configuration."""

from snakemake.utils import min_version

min_version("9.0")

from foldline.qualify.gates import restore_failed
from foldline.workflow import DEFAULTS, ROOT


for path in DEFAULTS:

    configfile: path


include: "rules/common.smk"
include: "rules/weights.smk"
include: "rules/bundle.smk"
include: "rules/fold.smk"
include: "rules/reference.smk"
include: "rules/qualify.smk"


rule all:
    default_target: True
    input:
        rules.collect.output,
        rules.summarise.output,


rule bundles:
    input:
        expand(rules.build.output, family=plan.models, precision=plan.precision),


onerror:
    restore_failed(plan.results)
