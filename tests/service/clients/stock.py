"""Prints what the stock clients get with their defaults. Runs in an environment of its own."""

import asyncio
import json
import sys

import kserve
import numpy as np
import tritonclient.http as triton

url, name = sys.argv[1:]
COLUMNS = {
    "kind": ("BYTES", np.array(["a", "北"], dtype=object)),
    "x": ("FP64", np.array([0.2, 0.7])),
    "z": ("FP32", np.array([0.25, 0.5], dtype=np.float32)),
}


def with_triton():
    client = triton.InferenceServerClient(url.removeprefix("http://"))
    assert client.is_server_live() and client.is_server_ready() and client.is_model_ready(name)
    assert {item["name"] for item in client.get_model_metadata(name)["inputs"]} == set(COLUMNS)
    inputs = [
        triton.InferInput(column, [2], kind).set_data_from_numpy(values)
        for column, (kind, values) in COLUMNS.items()
    ]
    try:
        client.infer(name, inputs[:1])
    except triton.InferenceServerException as error:
        refusal = error.message()
    return client.infer(name, inputs).as_numpy("predictions").tolist(), refusal


async def with_kserve():
    client = kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2"))
    assert await client.is_server_live(url) and await client.is_server_ready(url)
    assert await client.is_model_ready(url, name)
    inputs = []
    for column, (kind, values) in COLUMNS.items():
        inputs.append(kserve.InferInput(column, [2], kind))
        inputs[-1].set_data_from_numpy(values)
    reply = await client.infer(url, kserve.InferRequest(name, inputs), model_name=name)
    return reply.outputs[0].as_numpy().tolist()


predictions, refusal = with_triton()
print(json.dumps({"triton": predictions, "refusal": refusal, "kserve": asyncio.run(with_kserve())}))
