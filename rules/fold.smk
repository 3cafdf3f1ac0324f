rule prepare:
    input:
        lambda w: declared(plan.manifest, *plan.alignment_files),
    output:
        jobs=directory(FAMILY / "jobs"),
        refused=FAMILY / "refused.json",
    log:
        LOGS / "prepare.log",
    params:
        manifest=lambda w: str(plan.manifest),
        stamp=lambda w: stamp(plan.manifest, *plan.alignment_files),
        msas=lambda w: [str(path) for path in settings.msas],
        code=code_of("workflow.jobs"),
        versions=as_json(versions(["biotite"])),
    priority: 2
    resources:
        mem_mb=4000,
        runtime=60,
    conda:
        CONDA
    shell:
        "step workflow.jobs.prepare --family={wildcards.family:q} --manifest={params.manifest:q}"
        " --msas {params.msas:q} --jobs={output.jobs:q} --refused={output.refused:q} >{log:q} 2>&1"


rule fold:
    input:
        bundle=lambda w: declared(plan.folding_bundle(w.family)),
        jobs=rules.prepare.output.jobs,
    output:
        directory(FAMILY / "structures"),
    log:
        LOGS / "fold.log",
    params:
        bundle=lambda w: str(plan.folding_bundle(w.family)),
        stamp=lambda w: own_stamp(settings.bundles, w),
        flags=as_json(plan.fold_flags),
        runtime=RUNTIME,
        runtime_digest=runtime_digest,
        cache=RUNTIME_CACHE,
    threads: plan.processors
    resources:
        mem_mb=plan.memory_mb(16000),
        runtime=720,
        gpu=plan.gpus,
    conda:
        CONDA
    shell:
        "FOLDLINE_THREADS={threads}"
        " step workflow.jobs.fold --runtime={params.runtime:q} --bundle={params.bundle:q}"
        " --jobs={input.jobs:q} --flags={params.flags:q} --cache={params.cache:q} --out={output:q}"
        " >{log:q} 2>&1"


rule collect:
    input:
        structures=expand(rules.fold.output, family=plan.models),
        refused=expand(rules.prepare.output.refused, family=plan.models),
    output:
        table=RESULTS / "predictions.parquet",
        text=RESULTS / "predictions.tsv",
    log:
        RESULTS / "logs/collect.log",
    params:
        models=plan.models,
        weights=plan.weights,
        seed=settings.seed,
        code=code_of("report.predictions"),
    resources:
        mem_mb=2000,
        runtime=10,
    conda:
        CONDA
    shell:
        "step report.predictions.collect --models {params.models:q}"
        " --structures {input.structures:q} --refused {input.refused:q}"
        " --weights={params.weights:q} --seed={params.seed} --table={output.table:q}"
        " --text={output.text:q} >{log:q} 2>&1"


# Apart from `collect`, so that a failed job fails the run and still leaves the table.
rule summarise:
    input:
        rules.collect.output.table,
    output:
        touch(RESULTS / "logs/all_folded"),
    log:
        RESULTS / "logs/summarise.log",
    localrule: True
    resources:
        mem_mb=2000,
        runtime=10,
    conda:
        CONDA
    shell:
        "step report.predictions.summarise --table={input:q} 2>&1 | tee {log:q}"
