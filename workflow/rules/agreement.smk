AGREEMENT = layout.stage_outputs("agreement", "usage", "points", "washout")


rule agreement:
    input:
        AGREEMENT,
        layout.table("agreement", "ties"),


rule reference:
    input:
        layout.SLIDES,
        layout.LABELS,
        layout.RATINGS,
    output:
        layout.REFERENCE,
        layout.SLIDE_LABELS,
        layout.table("agreement", "ties"),
        layout.table("agreement", "consensus"),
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
        AGREEMENT,
    log:
        layout.LOGS / "agreement.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("agreement"),
    shell:
        "{LAUNCH} {log:q} agreement"
