READERS = layout.stage_outputs("readers", "comparisons", "changes")


rule readers:
    input:
        READERS,


rule compare_arms:
    input:
        CASES,
        layout.RATINGS,
        layout.DECISIONS,
        layout.THRESHOLDS,
    output:
        READERS,
    log:
        layout.LOGS / "readers.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("readers"),
    shell:
        "{LAUNCH} {log:q} readers"
