# The slidetrial example `mitosis`.
title: Atypical against normal mitotic figures
description: >-
  Human breast cancer, from AMi-Br (Bertram et al. 2025; Banerjee et al. 2025; MIT licence) and MIDOG++
  (Aubreville et al. 2023; CC0). Three experts labelled each 128 px image. The model is trained and tuned
  on two Hamamatsu scanners, split by case, and tested on an Aperio. The pixel size of 0.25 µm is nominal.
seed: 1
task:
  type: binary
  classes: [normal, atypical]
slides: slides.csv
ratings: ratings.csv
models:
  baseline:
    train: fcn
    tiles: centre
    tile_px: 32
    mpp: 0.5
    widths: [16, 32, 64]
    epochs: 80
    balance: false
    threshold: youden
test_sets:
  enriched: {enrich: {at_least: 40, borderline: 20}}
  clinic: {prevalence: {atypical: 0.2}}
criteria:
  - {metric: auroc, at_least: 0.70}
