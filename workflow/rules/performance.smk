PERFORMANCE = layout.stage_outputs(
    "performance",
    "evaluated",
    "curves",
    "confusion",
    "points",
    "subgroups",
    "clinic",
    "clinic_replicates",
    "prevalences",
)


rule performance:
    input:
        PERFORMANCE,


rule evaluate_models:
    input:
        CASES,
        TEST_SETS,
        layout.RATINGS,
        layout.DECISIONS,
        layout.THRESHOLDS,
        layout.table("agreement", "estimates"),
    output:
        PERFORMANCE,
    log:
        layout.LOGS / "performance.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("performance"),
    shell:
        "{LAUNCH} {log:q} performance"
