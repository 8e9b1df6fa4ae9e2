rule agreement:
    input:
        layout.stage_outputs("agreement"),


rule reference:
    input:
        layout.SLIDES,
        layout.LABELS,
        layout.RATINGS,
    output:
        layout.REFERENCE,
        layout.SLIDE_LABELS,
        layout.table("agreement", "ties"),
    log:
        layout.LOGS / "reference.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("reference"),
    shell:
        "{LAUNCH} {log:q} reference"


rule rater_agreement:
    input:
        layout.SLIDES,
        layout.RATINGS,
    output:
        layout.stage_outputs("agreement", "reads"),
    log:
        layout.LOGS / "agreement.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("agreement"),
    shell:
        "{LAUNCH} {log:q} agreement"
