LEAKAGE = layout.stage_outputs("audit", "leaks", "copies", prefix="leakage_")
SCREENS = layout.stage_outputs("audit", "cohort", "within_levels", "strata")


rule audit:
    input:
        LEAKAGE,
        SCREENS,


rule find_leaks:
    input:
        layout.SLIDES,
        layout.PREDICTIONS,
        layout.TRAINED_ON,
        images,
    output:
        LEAKAGE,
    log:
        layout.LOGS / "leakage.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("leakage"),
    shell:
        "{LAUNCH} {log:q} leakage"


rule screen_metadata:
    input:
        CASES,
        layout.DECISIONS,
        layout.THRESHOLDS,
    output:
        SCREENS,
    log:
        layout.LOGS / "screens.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("screens"),
    shell:
        "{LAUNCH} {log:q} screens"
