"""Makes MLServer's model repository in the current folder, from `rows.npy`: a, b, c, z and y.

The argument says what the pipeline takes: named `columns`, or a `matrix`.
"""

import json
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

rows = pd.DataFrame(np.load("rows.npy"), columns=list("abczy"))
features = rows[list("abcz")] if sys.argv[1] == "columns" else rows[list("abcz")].to_numpy()
spline = SplineTransformer(n_knots=10, include_bias=False)
columns = make_column_transformer((spline, [3]), remainder="passthrough")
joblib.dump(make_pipeline(columns, LinearRegression()).fit(features, rows["y"]), "model.joblib")
Path("model-settings.json").write_text(
    json.dumps(
        {
            "name": "spline",
            "implementation": "mlserver_sklearn.SKLearnModel",
            "parameters": {"uri": "./model.joblib"},
        }
    )
)
