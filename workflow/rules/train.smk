rule train:
    input:
        imaging.trained,


rule train_model:
    input:
        plan.ready,
        layout.SLIDES,
        layout.IMAGES,
        layout.SLIDE_LABELS,
    output:
        directory(layout.TRAINED / "{model}" / "model"),
    log:
        layout.LOGS / "train" / "{model}.log",
    conda:
        "../../envs/imaging.yaml"
    threads: imaging.training_threads
    params:
        key=plan.key("train"),
        files=imaging.training_stamps,
    shell:
        "{LAUNCH} {log:q} train {wildcards.model} {output:q}"
