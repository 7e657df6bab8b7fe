import { oneOf, wholeNumber } from "../../useUrlState";
import { DEFAULTS, GRAPHS, type View } from "../view";
import { MOST_PER_NODE } from "./links";

export const DEEPEST = 5;

export interface GraphSettings {
  graph: (typeof GRAPHS)[number];
  perNode: number;
  threshold: number;
  withNoise: boolean;
  topNodes: number | undefined;
  feeds: boolean;
  depth: number;
}

export function readGraphSettings({ settings, trace }: View): GraphSettings {
  return {
    graph: oneOf(settings.view, GRAPHS) ?? "arcs",
    perNode: wholeNumber(settings.per, 1, MOST_PER_NODE) ?? Number(DEFAULTS.per),
    threshold: Math.max(0, Number(settings.min) || 0),
    withNoise: settings.noise === "1",
    topNodes: wholeNumber(settings.nodes, 1, trace.sentences.length),
    feeds: settings.tree !== "depends",
    depth: wholeNumber(settings.depth, 1, DEEPEST) ?? Number(DEFAULTS.depth),
  };
}

export function drawsLinks(graph: GraphSettings["graph"]): boolean {
  return !["heads", "drift", "methods"].includes(graph);
}
