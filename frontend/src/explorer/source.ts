import { call, post, request, send } from "../api";
import { isFramed } from "../framing";
import type { Alternatives, Branch, Document, HeadRanking, Job, Rollout } from "../schema";

/** What the explorer loads on demand. */
export interface Source {
  array: (name: string) => Promise<Float32Array>;
  alternatives: (sentence: number) => Promise<Alternatives>;
  /** Absent from an export that leaves the rollouts out. */
  rollout?: (series: string, cut: number, index: number) => Promise<Rollout | undefined>;
  /** Makes a rollout a trace of its own, and opens that. Absent with no server. */
  branch?: (rollout: Partial<Branch>) => Promise<void>;
  /** Absent where the trace cannot be changed. */
  editor?: Editor;
}

export interface Editor {
  correctTag: (sentence: number, tag: string) => Promise<void>;
  measureMore: (sentence: number) => Promise<void>;
  measureResilience: (sentence: number) => Promise<void>;
  edit: (edit: object, options: object) => Promise<void>;
  headRanking: (model: string) => Promise<HeadRanking>;
  rankHeadsAgain: () => Promise<void>;
}

export function serverEditor(id: string, reload: () => Promise<void>, onStart: (job: Job) => void): Editor {
  const start = (addition: object) => post<Job>(`/traces/${id}/jobs`, addition).then(onStart);
  return {
    correctTag: (sentence, tag) =>
      send("PUT", `/traces/${id}/sentences/${sentence}/tag`, { tag }).then(reload),
    measureMore: (sentence) => start({ methods: ["resampling"], sentence }),
    measureResilience: (sentence) => start({ methods: ["resilience"], sentence }),
    edit: (edit, options) => start({ methods: ["edit"], edit, ...options }),
    headRanking: (model) => call(`/heads?${new URLSearchParams({ model })}`),
    rankHeadsAgain: () => send("POST", `/traces/${id}/heads/ranking`).then(reload),
  };
}

export function serverSource({ id, revision }: Document, editor?: Editor): Source {
  const path = `/traces/${id}`;
  return {
    editor,
    array: async (name) =>
      new Float32Array(await (await request(`${path}/arrays/${encodeURIComponent(name)}`)).arrayBuffer()),
    alternatives: (sentence) =>
      call(`${path}/sentences/${sentence}/alternatives${revision ? `?revision=${revision}` : ""}`),
    rollout: async (series, cut, index) =>
      (await call<Rollout[]>(`${path}/cuts/${cut}/rollouts?series=${series}&offset=${index}&limit=1`))[0],
    branch: isFramed
      ? undefined
      : async (rollout) =>
          location.assign(`/traces/${(await post<Job>(`${path}/branches`, rollout)).trace_id}`),
  };
}
