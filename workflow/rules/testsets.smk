CASES = [layout.SLIDES, layout.REFERENCE, layout.LEAKS]
TEST_SETS = layout.stage_outputs("testsets", "flow", "members", "sizes", "strata", "replicates")


rule testsets:
    input:
        TEST_SETS,


rule select_test_sets:
    input:
        CASES,
    output:
        TEST_SETS,
    log:
        layout.LOGS / "testsets.log",
    conda:
        "../../envs/stats.yaml"
    params:
        key=plan.key("testsets"),
    shell:
        "{LAUNCH} {log:q} testsets"
