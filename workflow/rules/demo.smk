checkpoint simulate:
    """The demo's cohort, for plain `snakemake` in a checkout."""
    output:
        plan.demo_folder / "slides.csv",
    log:
        layout.LOGS / "simulate.log",
    conda:
        "../../envs/imaging.yaml"
    threads: workflow.cores or 1
    params:
        key=plan.key("simulate"),
    shell:
        "{LAUNCH} {log:q} simulate {output:q} {threads}"
