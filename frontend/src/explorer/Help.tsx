import { Facts, Sheet } from "../controls";
import type { Shortcut } from "./keys";

const TERMS = Object.entries({
  "The chart":
    "The model was started again from after each sentence, many times. Dots are the shares of those rollouts that earned the reward. The line pools neighbouring dots, so that noise is not read as change. Drag across it to zoom; the graph follows.",
  Anchor: "A sentence that very likely moved the line by more than 10 points.",
  Undecided: "The rollouts so far neither show such a move nor rule out one of 30 points.",
  Hatching: "Nothing was measured there, which is not the same as no change.",
  "The graph":
    "Which earlier sentences each one depends on. A node's size is the measure that the list shows, and its colour is its tag. A dashed link makes the later sentence less likely.",
});

export function Help({ shortcuts, onClose }: { shortcuts: Omit<Shortcut, "act">[]; onClose: () => void }) {
  return (
    <Sheet title="How to read this page" onClose={onClose}>
      <Facts rows={TERMS} />
      <h3>Keys</h3>
      <Facts
        rows={[...shortcuts, { keys: ["?"], does: "This help" }].map(({ keys, does }) => [
          keys.map((key) => <kbd key={key}>{key}</kbd>),
          does,
        ])}
      />
    </Sheet>
  );
}
