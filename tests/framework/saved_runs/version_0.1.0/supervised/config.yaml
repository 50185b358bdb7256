data:
  name: folder
  classes: null
  background: background
  split_seed: 0
  root: PHOTOS
  test_fraction: 0.0
  folder_labels: false
detector:
  name: canny
  size: 135
  width: null
  n_points: 2000
  min_radius: 7.0
  max_radius: 24.0
  sampling: uniform
  local_contrast: true
descriptor:
  name: sift
  reach: 1.0
  blur: 0.15
labeller:
  name: overlap
  good_overlap: 0.8
  background_overlap: 0.3
  n_background: 30
quantizer:
  name: kmeans
  n_words: 16
  max_samples: 50000
  n_steps: 10
model:
  name: lda
  n_topics: 20
  smoothing: 0.05
  max_passes: 100
  tolerance: 0.0002
  context: 1.0
localizer:
  name: moments
  extent: 2.1
  sharpness: 2.0
supervised: true
seed: 0
n_jobs: 1
dask_address: null
runs_dir: runs
cache_dir: null
cache_limit_gb: 20
out: supervised
evaluators: null
exporters: []
observers: []
figures: false
objective: null
plugins: []
fitted: null
evaluator:
  roc: {}
  pr: {}
  corloc:
    min_iou: 0.5
  agreement: {}
  perplexity: {}
  class_agnostic:
    min_score: 0.5
  coco: {}
  lla_decision: {}
  voc_ap:
    rule: '2007'
  segmentation: {}
  best_overlap:
    min_share: 0.01
exporter:
  coco:
    min_score: 0.5
    keep: null
    masks: rle
  yolo:
    min_score: 0.5
    keep: null
    val_fraction: 0.2
    empty_images: true
  voc:
    min_score: 0.5
    keep: null
  csv:
    min_score: 0.5
    keep: null
  crops:
    min_score: 0.5
    keep: null
observer:
  progress: {}
  mlflow:
    experiment: objdisco
    share_images: false
  summary: {}
  report:
    max_images: 300
    max_megabytes: 19.0
    min_score: 0.5
