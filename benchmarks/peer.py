"""The script that Steelyard replaces: `peer.py INPUT OUTPUT STEP...`, whole or one step per DVC stage."""

import sys

import pandas as pd


def validate(table: pd.DataFrame) -> pd.DataFrame:
    import pandera.pandas as pa

    columns = {
        name: pa.Column(table[name].dtype, pa.Check.in_range(-1e4, 1e4)) for name in table.columns[:-1]
    }
    return pa.DataFrameSchema({**columns, "label": pa.Column()}).validate(table, lazy=True)


def scale(table: pd.DataFrame) -> pd.DataFrame:
    from sklearn.preprocessing import MinMaxScaler

    scaled = MinMaxScaler().set_output(transform="pandas").fit_transform(table.drop(columns="label"))
    return scaled.assign(label=table["label"])


def clean(table: pd.DataFrame) -> pd.DataFrame:
    from imblearn.under_sampling import EditedNearestNeighbours

    x, y = EditedNearestNeighbours(n_jobs=-1).fit_resample(table.drop(columns="label"), table["label"])
    return x.assign(label=y)


def oversample(table: pd.DataFrame) -> pd.DataFrame:
    from imblearn.over_sampling import SMOTE

    x, y = SMOTE(random_state=0).fit_resample(table.drop(columns="label"), table["label"])
    return x.assign(label=y)


STEPS = {step.__name__: step for step in (validate, scale, clean, oversample)}

if __name__ == "__main__":
    source, output, *steps = sys.argv[1:]
    rows = pd.read_csv(source) if source.endswith(".csv") else pd.read_parquet(source)
    for name in steps:
        rows = STEPS[name](rows)
    (rows.to_csv if output.endswith(".csv") else rows.to_parquet)(output, index=False)
