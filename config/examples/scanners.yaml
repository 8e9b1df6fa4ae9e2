# The slidetrial example `scanners`.
title: Mitotic figures on four scanners and a microscope
description: >-
  Five pathologists called 155 candidate mitoses on a microscope and on four scanners
  (Tabata et al. 2019, Diagn Pathol 14:65; CC0). Each cell is an item here, and each of the
  four slides that they come from is a patient.
seed: 1
task:
  type: binary
  classes: [other, mitosis]
slides:
  file: &table dfClassify20180627.csv
  where: {modalityID: microscope}
  columns: {slide_id: targetID, patient_id: wsiName, label: truth}
  metadata: []
ratings:
  file: *table
  columns: {slide_id: targetID, arm: modalityID}
  raters: [observer.1, observer.2, observer.3, observer.4, observer.5]
agreement:
  arm: microscope
readers:
  covariance: delong
