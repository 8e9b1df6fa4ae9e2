TABLES = [layout.SLIDES, layout.LABELS, layout.RATINGS, layout.PREDICTIONS, layout.TRAINED_ON]
IMAGES = layout.stage_outputs("ingest", "images")


def images(wildcards):
    return IMAGES if plan.has_images else []


rule ingest:
    input:
        TABLES,
        images,


rule tables:
    input:
        plan.ready,
    output:
        TABLES,
    log:
        layout.LOGS / "tables.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("tables"),
        content=plan.tables_digest,
    shell:
        "{LAUNCH} {log:q} tables"
