"""Fits and predicts through a client generated from `openapi/`, and prints what it got."""

import json
import sys
from pathlib import Path

from generated_client import Client, models
from generated_client.api.diagnostics import get_diagnostics
from generated_client.api.models import fit, list_models
from generated_client.api.predictions import predict
from generated_client.types import File

url, table = sys.argv[1:]
client = Client(url, raise_on_unexpected_status=True)
with Path(table).open("rb") as file:
    form = models.FitForm(data=File(file, "table.csv"), y="medv", x=["rm", "lstat"], z=["dis"])
    model = fit.sync(client=client, body=form)
rows = models.Columns.from_dict({"rm": [6], "lstat": [9], "dis": [4]})
reply = predict.sync(client=client, body=models.PredictRequest(model_id=model.id, data=rows))
refused = predict.sync(client=client, body=models.PredictRequest(model_id="nothing", data=rows))
report = {
    "id": model.id,
    "newest": list_models.sync(client=client, limit=1).items[0].id,
    "n": get_diagnostics.sync(client=client, model_id=model.id).n,
    "predictions": reply.predictions,
    "refusal": refused.code,
}
print(json.dumps(report))
