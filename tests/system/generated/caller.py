"""Uses a client from openapi-python-client: python caller.py URL KEY LOANS"""

import json
import sys

from logitd_client import AuthenticatedClient, models
from logitd_client.api.datasets import upload
from logitd_client.api.fitting import fit
from logitd_client.api.registry import show_model
from logitd_client.api.scoring import predict, predict_batch
from logitd_client.types import File

url, key, loans = sys.argv[1:]
client = AuthenticatedClient(url, token=key)
with open(loans, "rb") as file:
    dataset = upload.sync(client=client, body=File(file))
options = models.FitOptions(dataset=dataset.id, target="default", positive=[1], cutoff=0.2)
job = fit.sync("python", client=client, body=options, wait=60)
assert job.state is models.JobState.SUCCEEDED

record = models.Record.from_dict({"age": 23, "income": None, "debt_ratio": 0.7, "late_payments": 2, "housing": "rent"})
one = predict.sync("python", client=client, body=record)
batch = predict_batch.sync("python", client=client, body=[record, record])
explained = predict.sync("python", client=client, body=record, explain=models.Explain.TRUE)
refusal = predict.sync("python", client=client, body=models.Record())
found = {
    "rows": show_model.sync("python", client=client).metrics.training.rows,
    "probabilities": [one.probability, *(each.probability for each in batch.predictions)],
    "decision": one.decision.value,
    "reason": explained.reasons[0].feature,
    "contribution": explained.contributions["age"],
    "refusal": refusal.code.value,
}
print(json.dumps(found))
