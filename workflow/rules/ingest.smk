TABLES = [layout.SLIDES, layout.LABELS, layout.RATINGS, layout.PREDICTIONS, layout.TRAINED_ON]


def images(wildcards):
    return [layout.IMAGES] if plan.has_images else []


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
