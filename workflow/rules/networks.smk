rule prepare_model:
    input:
        layout.IMAGES,
        imaging.trained,
    output:
        directory(layout.PREPARED / "{model}"),
    log:
        layout.LOGS / "prepare" / "{model}.log",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=plan.key("prepare"),
        weights=imaging.weights_digest,
    shell:
        "{LAUNCH} {log:q} prepare {wildcards.model} {output:q}"


checkpoint shards:
    input:
        CASES,
        layout.IMAGES,
        imaging.prepared,
        imaging.region_classifiers,
    output:
        directory(layout.SHARDS),
    log:
        layout.LOGS / "shards.log",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=plan.key("shards"),
        outside=imaging.outside_digest,
    shell:
        "{LAUNCH} {log:q} shards {output:q}"


rule score_shard:
    input:
        layout.SHARDS / "orders" / "{model}" / "{order}.json",
        layout.SHARDS / "slides" / "{shard}.json",
    output:
        layout.SCORED / "{model}" / "{order}" / "{shard}.parquet",
    log:
        layout.LOGS / "score" / "{model}.{order}.{shard}.log",
    wildcard_constraints:
        order="main",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=imaging.code,
    shell:
        "{LAUNCH} {log:q} score {input:q} {output:q}"


use rule score_shard as rescore_shard with:
    wildcard_constraints:
        order="(?!main/|environment_)[a-z0-9_-]+",
    threads: imaging.scoring_threads


rule gather_networks:
    input:
        layout.SLIDES,
        layout.IMAGES,
        shards=layout.SHARDS,
        parts=lambda _: imaging.scored(checkpoints.shards.get().output[0]),
    output:
        layout.NETWORK_SCORES,
    log:
        layout.LOGS / "networks.log",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=imaging.code,
    shell:
        "{LAUNCH} {log:q} networks {input.shards:q} {input.parts:q}"
