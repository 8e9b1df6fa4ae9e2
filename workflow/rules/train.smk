FOLDS = layout.stage_outputs("train", "out_of_fold")


rule train:
    input:
        imaging.trained,
        imaging.region_classifiers,
        FOLDS if imaging.cross_validates else [],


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


rule fit_regions:
    input:
        plan.ready,
        layout.SLIDES,
        layout.SLIDE_LABELS,
        layout.PREPARED / "{model}",
    output:
        layout.region_classifier("{model}"),
    log:
        layout.LOGS / "regions" / "{model}.log",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=plan.key("regions"),
        files=imaging.training_stamps,
    shell:
        "{LAUNCH} {log:q} regions {wildcards.model} {output:q}"


rule cross_validate:
    input:
        imaging.trained,
    output:
        FOLDS,
    log:
        layout.LOGS / "cross_validation.log",
    conda:
        "../../envs/imaging.yaml"
    params:
        key=plan.key("cross_validation"),
    shell:
        "{LAUNCH} {log:q} cross_validation"
