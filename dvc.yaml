stages:
  validate:
    desc: Read the table and collect every failure
    cmd: steelyard stage validate
    deps:
    - ${validate.input}
    - schemas
    - pipeline
    params:
    - version
    - run.engine
    - validate
    - split.time
    - split.label_delay
    outs:
    - artifacts/validate
  split:
    desc: Hold out the test rows
    cmd: steelyard stage split
    deps:
    - schemas
    - artifacts/validate
    - pipeline
    params:
    - version
    - seed
    - split
    outs:
    - artifacts/split
  normalize:
    desc: Fit min-max scaling on the training rows
    cmd: steelyard stage normalize
    deps:
    - artifacts/validate
    - artifacts/split
    - pipeline
    params:
    - version
    outs:
    - artifacts/normalize
  clean:
    desc: Find the rows to delete
    cmd: steelyard stage clean
    deps:
    - artifacts/validate
    - artifacts/split
    - artifacts/normalize
    - pipeline
    params:
    - version
    - seed
    - clean
    outs:
    - artifacts/clean
  oversample:
    desc: Draw synthetic rows
    cmd: steelyard stage oversample
    deps:
    - schemas
    - artifacts/validate
    - artifacts/split
    - artifacts/normalize
    - artifacts/clean
    - pipeline
    params:
    - version
    - seed
    - clean
    - oversample
    - compare
    outs:
    - artifacts/oversample
  check:
    desc: Compare the balanced table with the real rows; a miss is recorded here, and refused by release
    cmd: steelyard stage check
    deps:
    - artifacts/validate
    - artifacts/split
    - artifacts/normalize
    - artifacts/oversample
    - pipeline
    params:
    - version
    - seed
    - split
    - clean
    - oversample
    - check.distance_tolerance
    - check.spread_tolerance
    - check.variance_tolerance
    - check.distribution_tolerance
    - check.rule_tolerance
    outs:
    - artifacts/check/report.json
    - artifacts/check/report.html
    - artifacts/check/report.md
    - artifacts/check/views.json
    - artifacts/check/fidelity.csv
    metrics:
    - artifacts/check/metrics.json
  release:
    desc: Enforce the verdict, validate again, and write all that training reads
    cmd: steelyard stage release
    deps:
    - schemas
    - artifacts/validate
    - artifacts/split
    - artifacts/normalize
    - artifacts/oversample
    - artifacts/check/report.json
    - pipeline
    params:
    - version
    - seed
    - validate
    - split
    - clean
    - oversample
    - check
    - release
    outs:
    - artifacts/release
  train:
    desc: Score a model on the test rows, beside one trained without balancing
    cmd: steelyard stage train
    deps:
    - artifacts/release
    - artifacts/check/report.json
    - artifacts/check/views.json
    - pipeline
    params:
    - version
    - seed
    - train
    outs:
    - artifacts/train/model.skops
    - artifacts/train/report.html
    - artifacts/train/report.md
    - artifacts/train/plots
    metrics:
    - artifacts/train/scores.json
plots:
- drift:
    template: bar_horizontal
    title: Distance of each column from validate.reference
    x: distance
    y:
      artifacts/validate/drift.csv: column
- fidelity:
    template: bar_horizontal
    title: Share of each tolerance used (over 1 fails)
    x: tolerance_used
    y:
      artifacts/check/fidelity.csv: figure
- roc:
    template: simple
    x: false_positive_rate
    y:
      artifacts/train/plots/roc/balanced.csv: true_positive_rate
      artifacts/train/plots/roc/unbalanced.csv: true_positive_rate
- precision_recall:
    template: simple
    x: recall
    y:
      artifacts/train/plots/precision_recall/balanced.csv: precision
      artifacts/train/plots/precision_recall/unbalanced.csv: precision
- confusion:
    template: confusion_normalized
    x: predicted
    y:
      artifacts/train/plots/confusion.csv: actual
artifacts:
  steelyard-release:
    path: artifacts/release
    type: dataset
  steelyard-train:
    path: artifacts/train/model.skops
    type: model
