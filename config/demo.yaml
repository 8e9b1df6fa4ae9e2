# The slidetrial demo. Every slide, patient, rater and vendor score is simulated.
title: Basal cell carcinoma triage (simulated demo)
description: A simulated cohort of skin biopsies from three sites and two scanners, read by five simulated raters. Three faults are planted in it.
simulated: true
seed: 1
task:
  type: binary
  classes: [benign, bcc]
  use: triage
sampling: enriched
slides: ../resources/demo/slides.csv
ratings: ../resources/demo/ratings.csv
models:
  vendor:
    predictions: ../resources/demo/vendor.csv
    threshold: 0.5
    trained_on: ../resources/demo/vendor_training.csv
  baseline:
    train: fcn
    tile_px: 64
    mpp: 2
    widths: [8, 16, 32]
    tiles_per_slide: 32
    epochs: 12
    aggregate: regions
    threshold: {sensitivity: 0.95}
test_sets:
  enriched: {enrich: {by: [label, site], at_least: 20}}
  clinic: {prevalence: {bcc: 0.01}}
subgroups: [site, scanner, sex]
audit:
  follows_label: [diagnosis]
# The simulated biopsies are a millimetre across, so lesions and tiles are smaller than the defaults expect.
localisation: {smallest_um: 100, size_edges_um: [200, 400]}
controls: {tile_px: 32, margin_um: 25}
criteria:
  - {metric: auroc, at_least: 0.80}
  - {metric: sensitivity, at_least: 0.90}
  - {metric: ppv, test_set: clinic, at_least: 0.10}
# The test split has under 60 patients a class, and a margin of 5% needs 73.
repeatability: {margin: 0.1}
reproducibility: {margin: 0.1, batch_sizes: [1]}
robustness:
  margin: 0.1
  # A part of the default suite, to keep the demo short. The blur suits this model's coarse pixels.
  levels:
    stain: [-0.2, -0.1, -0.05, 0.05, 0.1, 0.2]
    thickness: [3, 5]
    blur: [1, 1.5, 2]
    jpeg: [70, 50, 30]
    rotation: [90]
    pen: [2, 15]
    folds: [1, 8]
    dust: [20]
