rule compare:
    input:
        bundle=rules.build.output,
        case=rules.case.output,
        recording=rules.reference.output,
    output:
        FAMILY / "measurements/{precision}/{case}.json",
    log:
        LOGS / "compare_{precision}_{case}.log",
    params:
        runtime=RUNTIME,
        runtime_digest=runtime_digest,
        cache=RUNTIME_CACHE,
        code=code_of("qualify.compare"),
    # TensorRT-RTX compiles its engines when they are loaded.
    threads: max(plan.processors // 3, 1) if plan.gpus else plan.case_threads
    resources:
        mem_mb=plan.memory_mb(16000),
        runtime=60,
        gpu=plan.gpus,
    conda:
        CONDA
    shell:
        "FOLDLINE_THREADS={threads}"
        " step qualify.compare.compare --runtime={params.runtime:q} --bundle={input.bundle:q}"
        " --case={input.case:q} --recording={input.recording:q} --cache={params.cache:q}"
        " --out={output:q} >{log:q} 2>&1"


# If a gate fails, so does this rule, and the Snakefile's `onerror` puts its table in place.
rule qualify:
    input:
        bundle=rules.build.output,
        measurements=lambda w: expand(rules.compare.output, case=plan.cases(w.family), **w),
        environment=rules.reference_environment.output,
    output:
        FAMILY / "qual_{precision}.parquet",
    log:
        LOGS / "qualify_{precision}.log",
    params:
        tolerances=untracked(lambda: plan.tolerances),
        tolerances_digest=file_digest(plan.tolerances),
        code=code_of("qualify.gates"),
    resources:
        mem_mb=1000,
        runtime=10,
    conda:
        CONDA
    shell:
        "step qualify.gates.qualify --bundle={input.bundle:q} --measurements {input.measurements:q}"
        " --tolerances={params.tolerances:q} --environment={input.environment:q} --out={output:q}"
        " 2>&1 | tee {log:q}"


rule bench:
    input:
        unpack(checkpoint_files),
        bundle=rules.build.output,
        cases=lambda w: expand(rules.case.output, case=plan.bench_cases(w.family)),
        environment=rules.reference_environment.output,
    output:
        FAMILY / "bench_{precision}.parquet",
    log:
        LOGS / "bench_{precision}.log",
    params:
        config=sizes_file,
        device=plan.device,
        processors=untracked(lambda: plan.processors),
        runs=settings.bench.runs,
        reference_runs=settings.bench.reference_runs,
        runtime=RUNTIME,
        runtime_digest=runtime_digest,
        cache=RUNTIME_CACHE,
        code=code_of("qualify.bench", "families.{family}.reference.bench"),
    priority: -1
    # With every core, no other job of this run can share the machine or its GPU.
    threads: plan.cores
    resources:
        mem_mb=plan.memory_mb(16000),
        runtime=60,
        gpu=plan.gpus,
    conda:
        CONDA
    shell:
        "OMP_NUM_THREADS={params.processors} FOLDLINE_THREADS={params.processors}"
        " step qualify.bench.bench --runtime={params.runtime:q} --bundle={input.bundle:q}"
        " --environment={input.environment:q} --checkpoint={input.checkpoint:q}"
        " --config={params.config:q} --cases {input.cases:q} --device={params.device:q}"
        " --runs={params.runs} --reference_runs={params.reference_runs} --cache={params.cache:q}"
        " --out={output:q} 2>&1 | tee {log:q}"
