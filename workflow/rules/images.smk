rule inspect_slides:
    input:
        plan.ready,
        layout.SLIDES,
    output:
        layout.INSPECTED / "{part}_of_{parts}.parquet",
    log:
        layout.LOGS / "inspect" / "{part}_of_{parts}.log",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=imaging.code,
        stamps=imaging.slide_stamps,
    shell:
        "{LAUNCH} {log:q} inspect {wildcards.part} {wildcards.parts} {output:q}"


rule gather_images:
    input:
        layout.SLIDES,
        parts=imaging.inspected,
    output:
        IMAGES,
    log:
        layout.LOGS / "images.log",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=imaging.code,
    shell:
        "{LAUNCH} {log:q} images {input.parts:q}"
