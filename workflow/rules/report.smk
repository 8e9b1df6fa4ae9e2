rule report:
    input:
        layout.REPORT,


rule write_report:
    input:
        rules.ingest.input,
        rules.audit.input,
        rules.agreement.input,
        rules.testsets.input,
        FOLDS if imaging.cross_validates else [],
        rules.infer.input,
        rules.performance.input,
        rules.localisation.input,
        rules.repeatability.input,
        rules.reproducibility.input,
        rules.robustness.input,
        rules.controls.input,
        rules.readers.input,
        rules.monitoring.input,
    output:
        layout.REPORT,
        layout.ESTIMATES,
        layout.FINDINGS,
        layout.PROVENANCE,
        layout.CODES,
    log:
        layout.LOGS / "report.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("report"),
    shell:
        "{LAUNCH} {log:q} report {input:q}"
