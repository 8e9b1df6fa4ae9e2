# The slidetrial example `camelyon16`.
title: Lymph node metastases in CAMELYON16
description: >-
  Three pipelines' scores on the 129 test slides, by Weizhe Li and Weijie Chen (US FDA; CC0).
  Slides and labels: Ehteshami Bejnordi et al., JAMA 2017. The file names no patients, so each
  slide is taken to be one.
seed: 1
task:
  type: binary
  classes: [Normal, Tumor]
  use: triage
sampling: enriched
slides:
  file: &table reference_all_final_results_0515.csv
  columns:
    slide_id: slide_name
    patient_id: slide_name
    label: is_tumor
    histology: category_1
    lesion_size: category_2
  metadata: []
models:
  method_1:
    predictions: {file: *table, columns: {slide_id: slide_name, score: Method_I}}
    threshold: 0.5
  method_2_noise:
    predictions: {file: *table, columns: {slide_id: slide_name, score: Method_II_noise_only}}
    threshold: 0.5
  method_2_noise_norm:
    predictions: {file: *table, columns: {slide_id: slide_name, score: Method_II_noise_norm}}
    threshold: 0.5
test_sets:
  clinic: {prevalence: {Tumor: 0.01}}
subgroups: [histology, lesion_size]
audit:
  follows_label: [lesion_size]
criteria:
  - {metric: auroc, at_least: 0.90}
  - {metric: sensitivity, at_least: 0.90}
  - {metric: ppv, test_set: clinic, at_least: 0.50}
