MONITORING = layout.stage_outputs(
    "monitoring", "claims", "recalibration", "reliability", "charts", "alarms", "uncharted", "review"
)


rule monitoring:
    input:
        MONITORING,


rule monitor_models:
    input:
        CASES,
        TEST_SETS,
        layout.DECISIONS,
        layout.THRESHOLDS,
        layout.table("agreement", "estimates"),
        images,
    output:
        MONITORING,
    log:
        layout.LOGS / "monitoring.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("monitoring"),
        content=plan.tables_digest,
    shell:
        "{LAUNCH} {log:q} monitoring"
