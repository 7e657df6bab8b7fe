/** `s` is a side and a sentence, as in "a13". */
export const DEFAULTS = { s: "", only: "", zooma: "", zoomb: "" };
export type Setting = keyof typeof DEFAULTS;
