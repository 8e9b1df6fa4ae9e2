"""The stages, in the order of the report, each with the rules that `--force` runs again."""

STAGES = {
    "ingest": ["tables"],
    "audit": ["find_leaks", "screen_metadata"],
    "agreement": ["reference", "rater_agreement"],
    "testsets": ["select_test_sets"],
    "train": [],
    "infer": ["scores"],
    "performance": ["evaluate_models"],
    "repeatability": ["assess_repeatability"],
    "reproducibility": ["assess_reproducibility"],
    "robustness": ["assess_robustness"],
    "readers": ["compare_arms"],
    "monitoring": ["monitor_models"],
    "report": ["write_report"],
}
