def stability_outputs(stage):
    return layout.stage_outputs(stage, "conditions", "flips")


for stage in ("repeatability", "reproducibility", "robustness"):

    rule:
        name:
            stage
        input:
            stability_outputs(stage),
            [layout.GALLERIES / name for name in imaging.models if stage == "robustness"],

    rule:
        name:
            f"assess_{stage}"
        input:
            CASES,
            layout.SCORES,
            layout.THRESHOLDS,
        output:
            stability_outputs(stage),
        log:
            layout.LOGS / f"{stage}.log",
        conda:
            "../../envs/stats.yaml"
        params:
            job=stage,
            key=plan.key(stage),
        shell:
            "{LAUNCH} {log:q} {params.job}"


rule score_in_environment:
    input:
        rules.score_shard.input,
    output:
        layout.SCORED / "{model}" / "{order}" / "{shard}.parquet",
    log:
        layout.LOGS / "score" / "{model}.{order}.{shard}.log",
    wildcard_constraints:
        order="environment_[a-z0-9_]+",
    params:
        key=imaging.code,
        launch=imaging.launch_in_environment,
    shell:
        "{params.launch} {log:q} score {input:q} {output:q}"


rule draw_example_tiles:
    input:
        layout.SHARDS,
    output:
        directory(layout.GALLERIES / "{model}"),
    log:
        layout.LOGS / "gallery" / "{model}.log",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=imaging.code,
    shell:
        "{LAUNCH} {log:q} gallery {input:q} {wildcards.model} {output:q}"
