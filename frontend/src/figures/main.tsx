/** Runs inside Python, with no browser: draws a figure of a view as SVG. */

import webFont from "@fontsource-variable/source-sans-3/files/source-sans-3-latin-wght-normal.woff2?inline";
import type { VNode } from "preact";
import { renderToString } from "preact-render-to-string";
import type { Source } from "../explorer/source";
import { type Setting, useView } from "../explorer/view";
import type { Settings } from "../host";
import { openingSettings } from "../pinning";
import type { Document, Figure } from "../schema";
import plotStyle from "../styles/plot.css?raw";
import theme from "../styles/theme.css?raw";
import { CardFigure, ChartFigure } from "./ChartFigure";
import { GraphFigure, NoFigure } from "./GraphFigure";
import { StudyFigure } from "./StudyFigure";

const STYLE = `<style>@font-face{font-family:"Source Sans 3";font-weight:200 900;src:url(${webFont})}
.rise{color:var(--rise)}.fall{color:var(--fall)}${plotStyle.replaceAll("currentcolor", "currentColor").replace(/\/\*.*?\*\/|\n/g, "")}</style>`;
// biome-ignore lint/suspicious/noControlCharactersInRegex: XML cannot hold them.
const NOT_XML = /[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff\p{Surrogate}]/gu;

const arrays = new Map<string, Float32Array>();

/** Room for Python to write an array into. */
export function reserve(name: string, bytes: number): ArrayBuffer {
  const buffer = new ArrayBuffer(bytes);
  arrays.set(name, new Float32Array(buffer));
  return buffer;
}

function ViewFigure({ trace, figure, settings }: { trace: Document; figure: string; settings: Settings }) {
  const view = useView(trace, {} as Source, openingSettings<Setting>(1, settings), () => {});
  if (figure === "graph") return <GraphFigure view={view} arrays={arrays} />;
  return figure === "card" ? <CardFigure view={view} /> : <ChartFigure view={view} />;
}

/** Drawing programs know no custom properties. The theme gives its light colours first. */
function withColours(markup: string): string {
  return markup.replace(
    /var\((--[\w-]+)\)/g,
    (_, name) => new RegExp(`${name}: (#\\w+)`).exec(theme)?.[1] ?? "none",
  );
}

function asFile(figure: VNode): string {
  const svg = renderToString(figure).replace(/<[^>]+>/g, (tag) =>
    // An empty path is written as HTML would have it, which is not XML.
    withColours(tag).replace(/ d(?=[ >/])/, ""),
  );
  return svg.replace(">", () => `>${withColours(STYLE)}`).replace(NOT_XML, "\ufffd");
}

export function draw(
  trace: Document,
  figure: string,
  settings: Settings,
): { svg: string } | { refusal: string } {
  try {
    return { svg: asFile(<ViewFigure {...{ trace, figure, settings }} />) };
  } catch (error) {
    if (error instanceof NoFigure) return { refusal: error.message };
    throw error;
  }
}

export function drawStudy(figure: Figure): string {
  return asFile(<StudyFigure figure={figure} />);
}
