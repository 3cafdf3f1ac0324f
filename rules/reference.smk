WITH_CONDA = any(
    method.name == "CONDA" for method in workflow.deployment_settings.deployment_method
)


rule reference_environment:
    output:
        FAMILY / "reference/environment.json",
    log:
        LOGS / "reference_environment.log",
    params:
        pin=lambda w: plan.pins[w.family].reference.model_dump_json(),
        requirements=lambda w, resources: str(plan.requirements(w.family)),
        existing=lambda w: str(settings.reference_python.get(w.family, "")),
        contents=lambda w: plan.reference_digest(w.family),
        base=untracked(lambda: "python" if WITH_CONDA else sys.executable),
        cache=CACHE,
    localrule: True
    resources:
        mem_mb=2000,
        runtime=60,
    conda:
        CONDA
    shell:
        "step workflow.environment.provide --pin={params.pin:q}"
        " --requirements={params.requirements:q} --existing={params.existing:q}"
        " --base={params.base:q} --cache={params.cache:q} --out={output:q} >{log:q} 2>&1"


rule case:
    output:
        directory(RESULTS / "cases/{case}"),
    log:
        RESULTS / "logs/case_{case}.log",
    params:
        case=lambda w: plan.case(w.case).model_dump_json(),
        code=code_of("qualify.cases"),
    resources:
        mem_mb=500,
        runtime=10,
    conda:
        CONDA
    shell:
        "step qualify.cases.write_case --case={params.case:q} --out={output:q} >{log:q} 2>&1"


rule reference:
    input:
        unpack(checkpoint_files),
        environment=rules.reference_environment.output,
        case=rules.case.output,
    output:
        directory(FAMILY / "reference/recordings/{case}"),
    log:
        LOGS / "reference_{case}.log",
    params:
        config=sizes_file,
        device=plan.device,
        gpu=lambda w: plan.target.get("gpu"),
        code=code_of("families.{family}.reference.record"),
    threads: plan.case_threads
    resources:
        mem_mb=plan.memory_mb(16000),
        runtime=60,
        gpu=plan.gpus,
    conda:
        CONDA
    shell:
        "step workflow.reference.record --family={wildcards.family:q}"
        " --environment={input.environment:q} --checkpoint={input.checkpoint:q}"
        " --config={params.config:q} --case={input.case:q} --device={params.device:q}"
        " --out={output:q} >{log:q} 2>&1"
