"""What `--help` says of each command, above and below its options."""

PREDICT = """\
Learn from the rows of TRAIN and predict the rows of NEW, by exact full conformal
prediction. Both are CSV, TSV, workbook or Parquet files, which may be compressed, or -
for standard input. Every column of TRAIN but the target is a feature, found in NEW
by name: numbers, categories, yes/no, dates or short texts, with or without gaps.
In place of TRAIN and --target, give a MODEL that `exactcp fit` saved.
"""
PREDICT_EPILOG = """\
output, one CSV row for each row of NEW:
  classification  prediction, set, set_size, confidence, credibility, and p_LABEL
                  for each label. A set reads {a|b}, and may be empty: {}
  regression      prediction, lower, upper
  and, if asked   probability_LABEL for each label, or q_Q for each quantile;
                  and selected, which is true or false
  with --explain  unusual, similar, drivers, and for regression wide_because.
                  They describe the model, and not causes

If new rows are drawn like the training rows, the set or interval holds the truth
for at least the share of rows that --level names, on average. A row with a new value
of an id that repeats is answered as one of a new person or object. For another
population use --shift.

In regression, a row that is later than all rows of TRAIN, or of its own series,
in a column of dates or years, is forecast. Its interval is backtested, and not
exact. To turn that off, --ignore the column.
For classes, --time makes the level follow the latest misses.

examples:
  exactcp predict train.csv new.csv --target species
  exactcp predict sales.xlsx offers.xlsx --target price --keep id -o prices.csv
  exactcp predict prices.exactcp offers.xlsx --above 250000
  exactcp predict train.csv new.csv --target species --measure kde --param bandwidth=0.5
"""
FORECAST = """\
Forecast the next rows of TABLE, for one series or many. The time is a column of dates
or years, and the series are the columns that make the times unique, such as a store.
The intervals come from backtests, so they are not exact. Columns that change within a
series are left out: to use those, give `exactcp predict` a table of future rows.
"""
FORECAST_EPILOG = """\
output, one CSV row for each series and step:
  the series, the time, prediction, lower, upper, and q_Q for each quantile;
  with --explain also unusual, similar, drivers and wide_because

examples:
  exactcp forecast visitors.csv --target count --horizon 28
  exactcp forecast sales.xlsx --target units --horizon 13 --report sales.html -o next.csv
"""
FIT = """\
Learn from the rows of TRAIN, which is read as by `exactcp predict`, and save the model.
The file holds the training rows and how they were read, and no code. The options
below also hold for the later commands on that file.
"""
FIT_EPILOG = """\
examples:
  exactcp fit sales.csv --target price -o prices.exactcp
  exactcp predict prices.exactcp offers.csv
"""
UPDATE = """\
Add the rows of MORE, with their targets, to a model that `exactcp fit` saved, and say
how many of them its answers covered before. If this fails or is killed, the file
stays as it was. Updates of one file wait for each other.
"""
UPDATE_EPILOG = """\
example:
  exactcp update prices.exactcp this-week.csv
"""
EVALUATE = """\
Say how well conformal prediction works on TABLE. Its rows are held out fold by fold
and predicted from the others, by full conformal prediction and by split conformal
prediction. TABLE is read as by `exactcp predict`.
"""
EVALUATE_EPILOG = """\
examples:
  exactcp evaluate houses.csv --target price --report houses.html
  exactcp evaluate flowers.xlsx --target species --measure auto --measure knn --level 0.95
"""
DRIFT = """\
Take the rows of TABLE in their order, and raise an alarm if they stop being
exchangeable, which is what conformal guarantees rest on. Each row is predicted from
those above it. With --target, a change in how the target depends on the features
counts too. Ids, dates and times are left out, unless --use names them.
With a saved MODEL, the rows of NEW go on from those that it has learnt, and their
targets count if NEW has them.
"""
DRIFT_EPILOG = """\
exit status: 0 no drift found, 3 drift, 1 bad input, 2 a wrong option

examples:
  exactcp drift log.csv
  exactcp drift sales.csv --target price --false-alarm-rate 0.001
  exactcp drift prices.exactcp this-week.csv
"""
WARM_UP = """\
Compile the loops that predictions and forecasts need, so that the first table does
not wait. The result is kept for this user, version and kind of processor, beside the
package or in $NUMBA_CACHE_DIR. It serves the estimators in Python too.
"""
WARM_UP_EPILOG = """\
example, in a Dockerfile:
  RUN exactcp warm-up
"""
REPRODUCE = """\
Run the bundled Snakemake workflow, which writes results/ and figures/ under the
current directory. Every argument not listed here goes to Snakemake: --cores N, a
target such as comparison, --configfile FILE, --dry-run and so on.
"""
REPRODUCE_EPILOG = """\
examples:
  exactcp reproduce --preset smoke --cores 2
  exactcp reproduce comparison --cores 2 --configfile my-data.yaml
"""
