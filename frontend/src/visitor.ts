import type { Visitor } from "./schema";

export const visitor: Visitor = JSON.parse(document.getElementById("visitor")?.textContent ?? "{}");

/** The address to give to someone else. */
export function absolute(path: string): string {
  return (visitor.public_url ?? location.origin) + path;
}
