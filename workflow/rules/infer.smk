rule infer:
    input:
        layout.SCORES_CSV,
        layout.stage_outputs("infer", "thresholds"),


rule scores:
    input:
        CASES,
        layout.PREDICTIONS,
        [layout.NETWORK_SCORES] if plan.networks else [],
    output:
        layout.SCORES,
        layout.DECISIONS,
        layout.SCORES_CSV,
        layout.stage_outputs("infer", "thresholds"),
    log:
        layout.LOGS / "scores.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("scores"),
    shell:
        "{LAUNCH} {log:q} scores"
