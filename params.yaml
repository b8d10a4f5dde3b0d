version: "0.4.0"              # the installed Steelyard; changing it reruns every stage
seed: 0                       # the same input, settings and seed give the same bytes

# Where the work runs.
run:
  engine: local               # local, or dask for Parquet larger than memory
  scheduler: null             # address of a dask.distributed cluster; null starts one here
  workers: null               # processes of a cluster started here; null: one per core
  threads: null               # most threads to use; null: all cores. Results do not depend on it

# The table, its schema, and the column roles that should not be inferred.
validate:
  input: data/hypothyroid.csv  # CSV, TSV, Parquet or xlsx file, or a folder of Parquet files
  target: label               # the column that holds the class
  # encoding of a text file, such as cp1252; null: UTF-8, or by its byte-order mark
  encoding: null
  header: true                # false if the file has none: columns are then named 0, 1, 2 and so on
  schema: schemas/hypothyroid.yaml  # pandera schema: a YAML file, module:Name or file.py:Name
  reference: null             # an earlier release or table; drift from it stops the release
  set_aside: 0.0              # share of rows that may be invalid and set aside; 0 stops at any
  numeric: []                 # quantities that may get fractions, even if their values are whole
  integer: []                 # quantities that stay whole in synthetic rows
  categorical: []             # categories or codes; a synthetic row has its base row's
  id: []                      # identifiers: no features, and empty in synthetic rows
  carried: []                 # no features, but copied from the base row, as dates are
  weight: null                # sample weights; a synthetic row has its base row's
  group: null                 # rows that share a value stay on one side of a split
  # as group, but the columns keep their roles; null: found from the rows; []: there are none
  entity: null

# Test rows are held out before anything is fitted.
split:
  test_size: 0.25             # share of each class held out; 0 for none
  # share of real rows held out as well, for early stopping, calibration and the threshold
  validation_size: 0.0
  time: null                  # hold out the latest rows by this column instead
  # test rows are those from this time on, in place of a share; in quotes, as "2025-07-01"
  test_from: null
  # rows this close before the validation or test rows are left out, in folds too, such as 10d
  gap: null
  label_delay: null           # the newest rows, whose labels are not yet final, are left out, such as 30d
  # columns whose values decide a row's side; []: the group, else an ID, else all features
  row_key: []
  test_table: null            # use this table as the test rows instead

# Which real rows are deleted.
clean:
  overlap: before             # delete overlapping rows before or after oversampling, or off
  rule: xie                   # which rows count as overlap: xie, tomek, enn, renn, allknn, ncr, oss, cnn
  neighbours: null            # neighbours that the rule looks at; null: 5 for xie, else 3
  max_deleted: 0.1            # largest share of a class that the rule may delete
  exact: false                # search for overlap exactly above 300,000 rows too, instead of by regions
  undersample: null           # first drop rows of large classes until the smallest is this share of each
  undersampler: random        # which rows those classes keep: random, near-miss, cluster-centroids, hardness

# How synthetic rows are made.
oversample:
  # one of copula, random-smote, smote, akn-random-smote, normal-smote, kernel, duplicate, borderline-smote,
  # adasyn, svm-smote, kmeans-smote, polynomial-fit-smote, prowsyn, auto, none
  method: copula
  ratio: 1.0                  # each class grows to this share of the largest
  counts: null                # final rows per class, such as {fraud: 5000}, instead
  restore: true               # give synthetic rows the shape of each column; false is the plain method
  learn_rules: true           # find sums, orders and other rules in the real rows; keep and check them
  k: 5                        # neighbours of a base row, or of a cluster centre in akn-random-smote
  clusters: null              # K-means clusters of akn-random-smote and kmeans-smote; null: from the size
  sigma: 1.0                  # for normal-smote: spread of its random factor, in class deviations
  bandwidth: 0.5              # for kernel: 0 copies the base row, 1 draws from the class's normal

# How far the balanced table may differ from the real rows.
check:
  enforce: true               # stop with an error if the check fails; false only records the verdict
  distance_tolerance: 0.05    # allowed change in the distance between class centres, as a share
  spread_tolerance: 0.01      # that distance may also change by this share of the table's spread
  variance_tolerance: 0.1     # allowed change in a class's variance, as a share
  distribution_tolerance: 0.1  # share of a class's rows that may move in one column; wider below 100 rows
  rule_tolerance: 0.0         # share of a class's rows that may break a learned rule

# What training receives.
release:
  normalized: true            # numbers min-max scaled; false keeps their units
  shuffle: false              # rows in random order; false has the real rows first, then the synthetic
  accept_drift: []            # columns that may have drifted from validate.reference

# The model that scores the release.
train:
  # one of forest, svm, logistic, boosting, lightgbm, xgboost, catboost, or your own as file.py:name
  model: forest
  # trees of a forest or booster; a booster that stops early may grow 20 times as many
  trees: 100
  # how the model gets categories: indicators, sparse, codes or table; auto: as it can read them
  categories: auto
  # balanced (the model's own), tuned (best G-mean), f_measure, a probability, or cost:50, cost:amount/5,
  # recall_at_precision:0.8, precision_at_top:0.01
  threshold: balanced
  positive: null              # the class of interest among two; null: the rarer
  params: null                # passed to the model, such as {learning_rate: 0.05}
  refit: false                # after scoring, fit the saved model on the held-out rows too

# Cross-validation by `steelyard compare` and `method: auto`.
compare:
  models: [forest]            # models that score the candidates; their scores are averaged
  folds: 5                    # number of folds; they follow the split's rules
  repeats: 2                  # how often the folds are drawn
  # what ranks the candidates: g_mean, f_measure, roc_auc, average_precision, cost:50, cost:amount/5,
  # recall_at_precision:0.8, precision_at_top:0.01, or a scikit-learn scorer
  metric: g_mean
  exhaustive: false           # try every method, and not only the few that can change the advice
  # candidates, such as {method: [smote, kernel], ratio: [0.5, 1]}; null: the usual ones
  grid: null
