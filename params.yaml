version: "0.2.0"              # the installed Steelyard; changing it reruns every stage
seed: 0                       # the same input, settings and seed give the same bytes

# Where the work runs.
run:
  engine: local               # local, or dask for Parquet larger than memory
  scheduler: null             # address of a dask.distributed cluster; null starts one here
  workers: null               # processes of a cluster started here; null: one per core
  threads: null               # null: all cores. Results do not depend on it

# The table, its schema, and the column roles that should not be inferred.
validate:
  input: data/hypothyroid.csv  # CSV, TSV, Parquet or xlsx file, or a folder of Parquet files
  target: label               # the column that holds the class
  encoding: null              # of a text file, such as cp1252; null: UTF-8, or by its byte-order mark
  header: true                # false if the file has none: columns are then named 0, 1, 2 and so on
  schema: schemas/hypothyroid.yaml  # pandera schema: a YAML file, module:Name or file.py:Name
  set_aside: 0.0              # share of rows that may be invalid and set aside; 0 stops at any
  numeric: []                 # interpolated
  integer: []                 # interpolated, then rounded without bias
  categorical: []             # in the distance; copied from the parent
  id: []                      # out of the distance; empty in synthetic rows
  carried: []                 # out of the distance; copied from the parent
  weight: null                # sample weights; copied from the parent
  group: null                 # rows that share a value stay on one side of a split

# Test rows are held out before anything is fitted.
split:
  test_size: 0.25             # share of each class held out; 0 for none
  time: null                  # hold out the latest rows by this column instead
  test_table: null            # use this table as the test rows instead

# Which real rows are deleted.
clean:
  overlap: before             # delete overlapping rows before or after oversampling, or off
  rule: xie                   # xie, tomek (links) or enn (edited neighbours)
  neighbours: null            # rows that judge a row; null: 5 for xie, 3 for enn
  max_deleted: 0.1            # largest share of a class that the rule may delete
  undersample: null           # first thin large classes at random until the smallest is this share of each

# How synthetic rows are made.
oversample:
  # copula, random-smote, smote, akn-random-smote, normal-smote, kernel, duplicate, borderline-smote, adasyn,
  # svm-smote, kmeans-smote, polynomial-fit-smote, prowsyn, auto, none
  method: copula
  ratio: 1.0                  # each class grows to this share of the largest
  counts: null                # final rows per class, such as {fraud: 5000}, instead
  restore: true               # give synthetic rows the shape of each column; false is the plain method
  learn_rules: true           # find sums, orders and other rules in the real rows; keep and check them
  k: 5                        # neighbours of a seed, or of a cluster centre in akn-random-smote
  clusters: null              # for akn-random-smote and kmeans-smote; null: from the size
  sigma: 1.0                  # normal-smote: deviation of f, in class deviations
  bandwidth: 0.5              # kernel: 0 copies the seed, 1 draws from the class's normal

# How far the balanced table may differ from the real rows.
check:
  enforce: true               # release no table that fails
  distance_tolerance: 0.05    # share of the original centre distance
  spread_tolerance: 0.01      # or this share of the pooled spread, where that is more
  variance_tolerance: 0.1     # share of the original class variance
  # largest gap between a column's shares before and after, in a class; wider below 100 rows
  distribution_tolerance: 0.1
  rule_tolerance: 0.0         # share of a class's rows that may break a learned rule

# What training receives.
release:
  normalized: true            # numbers min-max scaled; false keeps their units

# The model that scores the release.
train:
  model: forest               # forest, svm, logistic, boosting
  trees: 100                  # size of the forest
  threshold: balanced         # balanced (the model's own), tuned (on real out-of-fold rows), or a probability
  positive: null              # the class of interest among two; null: the rarer

# Cross-validation by `steelyard compare` and `method: auto`.
compare:
  models: [forest]            # scores are averaged over these
  folds: 5                    # stratified, and grouped if there is a group column
  repeats: 2                  # times that the folds are drawn
  metric: g_mean              # g_mean, f_measure, roc_auc, average_precision
  # candidates, such as {method: [smote, kernel], ratio: [0.5, 1]}; null: the usual ones
  grid: null
