"""Makes MLServer's model repository in the current folder, from the table in `rows.npz`.

`z` gets a spline, the category `shop` gets dummies, and `y` is the response.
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
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

rows = pd.DataFrame(dict(np.load("rows.npz")))
y = rows.pop("y")
steps = [(SplineTransformer(n_knots=10, include_bias=False), [rows.columns.get_loc("z")])]
if "shop" in rows:
    steps.append((OneHotEncoder(drop="first"), ["shop"]))
pipeline = make_pipeline(
    make_column_transformer(*steps, remainder="passthrough"), LinearRegression()
)
joblib.dump(pipeline.fit(rows if sys.argv[1] == "columns" else rows.to_numpy(), y), "model.joblib")
Path("model-settings.json").write_text(
    json.dumps(
        {
            "name": "spline",
            "implementation": "mlserver_sklearn.SKLearnModel",
            "parameters": {"uri": "./model.joblib"},
        }
    )
)
