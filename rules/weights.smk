rule fetch:
    output:
        FAMILY / "weights/released/download",
    log:
        LOGS / "fetch.log",
    params:
        asset=lambda w: plan.pinned(w.family).model_dump_json(),
        revision=lambda w, resources: settings.huggingface.get(w.family, ""),
        cache=CACHE,
    localrule: True
    resources:
        mem_mb=500,
        runtime=120,
    conda:
        CONDA
    shell:
        "step assets.fetch.fetch --asset={params.asset:q} --revision={params.revision:q}"
        " --cache={params.cache:q} --out={output:q} 2>&1 | tee {log:q}"


rule verify:
    input:
        lambda w: declared(plan.unverified(w.family)),
    output:
        FAMILY / "weights/released/checkpoint.pt",
    log:
        LOGS / "verify.log",
    params:
        source=lambda w: str(plan.unverified(w.family)),
        stamp=lambda w: own_stamp(settings.checkpoints, w),
        asset=lambda w: plan.pinned(w.family).model_dump_json(),
    resources:
        mem_mb=500,
        runtime=10,
    conda:
        CONDA
    shell:
        "step assets.verify.verify --source={params.source:q} --asset={params.asset:q}"
        " --out={output:q} >{log:q} 2>&1"


rule stand_in:
    output:
        checkpoint=FAMILY / "weights/{kind,demo|synthetic}/checkpoint.pt",
        config=FAMILY / "weights/{kind,demo|synthetic}/config.json",
    wildcard_constraints:
        family=FILE_FAMILIES,
    log:
        LOGS / "stand_in_{kind}.log",
    params:
        code=code_of("workflow.weights"),
        versions=as_json(versions(["torch"])),
    threads: min(plan.processors, 8)
    resources:
        mem_mb=plan.memory_mb(6000),
        runtime=10,
    conda:
        CONDA
    shell:
        "step workflow.weights.stand_in --family={wildcards.family:q} --kind={wildcards.kind:q}"
        " --checkpoint={output.checkpoint:q} --config={output.config:q} >{log:q} 2>&1"


# The same three steps, for a checkpoint that is a folder.
rule fetch_folder:
    output:
        directory(FAMILY / "weights/released/downloads"),
    log:
        LOGS / "fetch.log",
    params:
        folder=lambda w: plan.pinned(w.family).model_dump_json(),
        cache=CACHE,
    localrule: True
    resources:
        mem_mb=500,
        runtime=480,
    conda:
        CONDA
    shell:
        "step assets.fetch.fetch_folder --folder={params.folder:q} --cache={params.cache:q}"
        " --out={output:q} 2>&1 | tee {log:q}"


rule verify_folder:
    input:
        lambda w: declared(plan.unverified(w.family)),
    output:
        directory(FAMILY / "weights/released/checkpoint"),
    log:
        LOGS / "verify.log",
    params:
        source=lambda w: str(plan.unverified(w.family)),
        stamp=lambda w: own_stamp(settings.checkpoints, w),
        folder=lambda w: plan.pinned(w.family).model_dump_json(),
        unpinned=lambda w: w.family in settings.unpinned,
    resources:
        mem_mb=500,
        runtime=30,
    conda:
        CONDA
    shell:
        "step assets.verify.verify_folder --source={params.source:q} --folder={params.folder:q}"
        " --unpinned={params.unpinned} --out={output:q} >{log:q} 2>&1"


use rule stand_in as stand_in_folder with:
    output:
        checkpoint=directory(FAMILY / "weights/{kind,demo|synthetic}/checkpoint"),
        config=FAMILY / "weights/{kind,demo|synthetic}/config.json",
    wildcard_constraints:
        family=FOLDER_FAMILIES,
    threads: plan.processors
