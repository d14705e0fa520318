// Two rounds and an error, through openapi-typescript's types. The test writes schema.d.ts and service.mts.
import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";
import { baseUrl } from "./service.mjs";

type Schemas = components["schemas"];
const client = createClient<paths>({ baseUrl });
const params = { query: { timeLimit: 0 } };

function answer<Data>(result: { data?: Data; error?: Schemas["Problem"] }): Data {
  if (result.data === undefined) throw new Error(result.error?.detail);
  return result.data;
}

function gang(name: string, replicas: number): Schemas["Gang"] {
  return { name, duration: "2h", topology: { required: "leaf" }, roles: [{ name: "worker", replicas, gpus: 8 }] };
}

// @ts-expect-error: a name is a string
const numbered: Schemas["Gang"] = { name: 7, roles: [] };
// @ts-expect-error: there is no such field
const misspelt: Schemas["Role"] = { name: "worker", gpu: 8 };

const first: Schemas["Round"] = {
  levels: ["leaf"],
  machines: { hgx: { resources: { cpu: 192, memory: "2Ti" }, gpus: { count: 8, model: "H100", nvlink: 0 } } },
  defaultMachine: "hgx",
  nodes: [{ name: "a[1-4]", topology: { leaf: "a" } }],
  gangs: [gang("large", 3)],
};
const plan = answer(await client.POST("/v1/solve", { body: first, params }));
const started: string[] = plan.placements.map((one) => one.gang);
const gpus: number = plan.score.gpus;
const ok: boolean = answer(await client.POST("/v1/verify", { body: { round: first, plan } })).ok;

const second = answer(await client.POST("/v1/apply", { body: { round: first, plan, elapsed: 60 } }));
second.gangs?.push(gang("small", 1), gang("late", 2));
const next = answer(await client.POST("/v1/solve", { body: second, params }));
const waiting: string[] = next.unplaced.map((one) => `${one.gang}: ${one.reason}`);

const { error } = await client.POST("/v1/solve", { body: { ...first, levels: ["spine"] } });
const codes: Schemas["ErrorCode"][] | undefined = error?.faults.map((one) => one.code);

console.log(JSON.stringify({ started, gpus, ok, waiting, codes }));
