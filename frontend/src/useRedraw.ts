import { useReducer } from "preact/hooks";

/** For state that an object of its own keeps. */
export function useRedraw(): () => void {
  const [, redraw] = useReducer<number, void>((version) => version + 1, 0);
  return () => redraw();
}
