"""Makes MLServer's model repository in the current folder, from `rows.npy`: a, b, c, z and y."""

import json
from pathlib import Path

import joblib
import numpy as np
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer

rows = np.load("rows.npy")
spline = SplineTransformer(n_knots=10, include_bias=False)
columns = make_column_transformer((spline, [3]), remainder="passthrough")
joblib.dump(make_pipeline(columns, LinearRegression()).fit(rows[:, :4], rows[:, 4]), "model.joblib")
Path("model-settings.json").write_text(
    json.dumps(
        {
            "name": "spline",
            "implementation": "mlserver_sklearn.SKLearnModel",
            "parameters": {"uri": "./model.joblib"},
        }
    )
)
