defaults:
  # Components are not YAML files: the registry adds one option per class. See `objdisco plugins`.
  - detector: null
  - descriptor: null
  - labeller: null
  - quantizer: null
  - model: null
  - localizer: null
  - _self_
  - listed_components
  # Presets choose components and fill `tuned`, so they come after the component groups.
  - pipeline: objects
  - data: demo # after the pipeline, since a reader may name its own default
  - experiment: null
  - sweep: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

supervised: false
seed: 0
n_jobs: null # the cores in use, library threads included; null: all
dask_address: null # a Dask scheduler that takes the per-image work, as in tcp://HOST:8786

# Where and how networks run. They are not part of a model. null: as each stage sees fit.
device: null
precision: null
weights_dir: null

runs_dir: runs
cache_dir: null # null: RUNS_DIR/cache
cache_limit_gb: 20 # the cache is cut back to this, during and after a run
out: null # null: a new folder in runs_dir

evaluators: null # null: all that the labels allow
folds: 5 # for cross-validation, when a supervised run has no test split; 0: none
exporters: []
observers: null # null: all
figures: true
objective: null # the metric that a run returns to Hydra's sweeper

plugins: [] # local .py files
fitted: null # a saved model to apply instead of fitting one

# KIND.NAME.PARAMETER: a preset's value for that component, used only if it is chosen.
tuned:
  data:
    demo:
      folder: ${runs_dir}/demo

hydra:
  output_subdir: null
  run:
    dir: .
  job:
    name: objdisco
    chdir: false
  callbacks:
    sweep:
      _target_: objdisco.cli.sweeping.SweepStart
