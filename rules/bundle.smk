rule export:
    input:
        unpack(checkpoint_files),
    output:
        directory(FAMILY / "export/{precision}"),
    log:
        LOGS / "export_{precision}.log",
    params:
        config=sizes_file,
        fused=lambda w: plan.fused(w.precision),
        max_tokens=settings.max_tokens,
        code=code_of("compiler.export"),
        versions=as_json(versions(["biotite", "onnx", "onnxscript", "torch"])),
    priority: 1
    threads: plan.compiler_threads
    resources:
        mem_mb=lambda w, threads: plan.memory_mb(6000) + 1000 * threads,
        runtime=30,
    conda:
        CONDA
    shell:
        "step compiler.export.export_model --family={wildcards.family:q}"
        " --checkpoint={input.checkpoint:q} --config={params.config:q} --out_dir={output:q}"
        " --precision={wildcards.precision:q} --fused={params.fused}"
        " --max_tokens={params.max_tokens} --workers={threads} >{log:q} 2>&1"


rule build:
    input:
        rules.export.output,
    output:
        FAMILY / "model_{precision}.bundle",
    log:
        LOGS / "build_{precision}.log",
    params:
        backend=plan.backend,
        weights=plan.weights,
        pins=lambda w: plan.pins[w.family].model_dump_json(),
        licences=lambda w, resources: as_json(plan.licences(w.family)),
        licence_digests=lambda w: [file_digest(p) for p in plan.licences(w.family).values()],
        target=gpu_target,
        code=code_of("compiler.build"),
        versions=as_json(versions(["triton"] if plan.gpus else [])),
    priority: 1
    threads: plan.compiler_threads if plan.gpus else 1
    resources:
        mem_mb=lambda w, threads: 2000 * threads,
        runtime=30,
        gpu=plan.gpus,
    conda:
        CONDA
    shell:
        "step compiler.build.build_bundle --export_dir={input:q} --path={output:q}"
        " --backend={params.backend:q} --weights_set={params.weights:q} --pins={params.pins:q}"
        " --licences={params.licences:q} --workers={threads} >{log:q} 2>&1"
