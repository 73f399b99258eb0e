"""The least that a FastAPI service can do: one route, pydantic, and ten Gaussian bumps in numpy."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

CENTERS, GAMMA, BETA = np.linspace(0, 1, 10), np.linspace(-1, 1, 10), np.array([2.0, -1.0, 0.5])

app = FastAPI()


class Rows(BaseModel):
    data: dict[str, list[float]]


class Predictions(BaseModel):
    predictions: list[float]


@app.post("/predict")
async def predict(rows: Rows) -> Predictions:
    linear = np.array([rows.data[name] for name in "abc"])
    bumps = np.exp(-50 * (np.array(rows.data["z"])[:, None] - CENTERS) ** 2)
    return Predictions(predictions=(BETA @ linear + bumps @ GAMMA).tolist())
