// Uses the types from openapi-typescript: node caller.js URL KEY LOANS
import { readFile } from "node:fs/promises";
import createClient from "openapi-fetch";
import type { paths } from "./logitd.js";

const [baseUrl, key, loans] = process.argv.slice(2);
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
const path = { model: "typescript" };

function sound<T>({ data, error }: { data?: T; error?: { detail: string } }): T {
  if (data === undefined) throw new Error(error?.detail);
  return data;
}

const table = await readFile(loans, "utf8");
const dataset = sound(await client.POST("/v1/datasets", { body: table, bodySerializer: () => table }));
const options = { dataset: dataset.id, target: "default", positive: [1], cutoff: 0.2, points: {} };
const job = sound(await client.POST("/v1/models/{model}/fit", { params: { path, query: { wait: 60 } }, body: options }));
if (job.state !== "succeeded") throw new Error(job.state);

const body = { age: 23, income: null, debt_ratio: 0.7, late_payments: 2, housing: "rent" };
const one = sound(await client.POST("/v1/models/{model}/predict", { params: { path }, body }));
const batch = sound(await client.POST("/v1/models/{model}/predict/batch", { params: { path }, body: [body, body] }));
const explained = sound(await client.POST("/v1/models/{model}/predict", { params: { path, query: { explain: "true" } }, body }));
const refusal = await client.POST("/v1/models/{model}/predict", { params: { path }, body: {} });
const probabilities: number[] = [one.probability, ...batch.predictions.map((each) => each.probability)];
const found = {
  rows: sound(await client.GET("/v1/models/{model}", { params: { path } })).metrics?.training?.rows,
  probabilities,
  decision: one.decision,
  reason: explained.reasons?.[0].feature,
  contribution: explained.contributions?.age,
  refusal: refusal.error?.code,
};
console.log(JSON.stringify(found));
