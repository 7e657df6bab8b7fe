/** A circle in SVG's path language, so that many can be drawn as one path. */
export function disc({ x, y }: { x: number; y: number }, radius: number): string {
  const arc = `a${radius},${radius} 0 1 0`;
  return `M${x - radius},${y}${arc} ${2 * radius},0${arc} ${-2 * radius},0`;
}
