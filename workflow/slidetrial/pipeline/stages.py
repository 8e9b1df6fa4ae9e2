"""The stages, in the order of the report, each with the rules that `--force` runs again."""

STAGES = {
    "ingest": ["tables", "inspect_slides"],
    "audit": ["find_leaks", "screen_metadata"],
    "agreement": ["reference", "rater_agreement"],
    "testsets": ["select_test_sets"],
    "train": ["train_model", "fit_regions", "cross_validate"],
    "infer": ["score_shard", "rescore_shard", "scores"],
    "performance": ["evaluate_models"],
    "localisation": ["localise_lesions"],
    "repeatability": ["rescore_shard", "assess_repeatability"],
    "reproducibility": ["rescore_shard", "score_in_environment", "assess_reproducibility"],
    "robustness": ["assess_robustness"],
    "controls": ["negative_controls"],
    "readers": ["compare_arms"],
    "monitoring": ["monitor_models"],
    "report": ["write_report"],
}
