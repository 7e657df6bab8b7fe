import { useEffect, useState } from "preact/hooks";
import { call, messageOf, Refused } from "../api";
import type { Case, Story } from "../schema";
import { useRedraw } from "../useRedraw";

const TYPING_PAUSE_MS = 500;
const RETRY_MS = 3_000;
const KEEPALIVE_CHARACTERS = 15_000; // A browser finishes 64 kB of requests for a page that has closed.

/** Saves each edit as a change from `base`. The server merges it with what other tabs saved. */
class SavedDraft {
  story: Story;
  failure: string | null = null;
  private base: Story;
  /** A save whose answer was lost may have been stored, so it is sent again before anything newer. */
  private unanswered: Story | null = null;
  private timer = 0;
  private queue = Promise.resolve();

  constructor(
    public saved: Case,
    private readonly onChange: () => void,
  ) {
    this.story = this.base = saved.story;
  }

  get isSaved(): boolean {
    return this.story === this.base && !this.unanswered;
  }

  edit = (changes: Partial<Story>): void => {
    this.story = { ...this.story, ...changes };
    this.syncIn(TYPING_PAUSE_MS);
    this.onChange();
  };

  /** Saves what is unsaved, or else fetches what other tabs saved. */
  sync = (): Promise<void> => {
    clearTimeout(this.timer);
    this.queue = this.queue.then(() => this.exchange()).then(this.onChange);
    return this.queue;
  };

  private syncIn(ms: number): void {
    clearTimeout(this.timer);
    this.timer = setTimeout(this.sync, ms);
  }

  private async exchange(): Promise<void> {
    const sent = this.unanswered ?? this.story;
    const isSave = !this.isSaved;
    const body = JSON.stringify({ base: this.base, story: sent });
    const save = {
      method: "PUT",
      headers: { "content-type": "application/json" },
      body,
      keepalive: body.length < KEEPALIVE_CHARACTERS,
    };
    try {
      this.saved = await call<Case>(`/cases/${this.saved.id}/draft`, isSave ? save : undefined);
      this.failure = this.unanswered = null;
      // What was typed meanwhile is a change from `sent`, and the next save merges it.
      this.base = this.story === sent ? this.saved.story : sent;
      if (this.story === sent) this.story = this.base;
      else await this.exchange();
    } catch (error) {
      this.failure = messageOf(error);
      const isRefused = error instanceof Refused && error.status < 500;
      this.unanswered = isSave && !isRefused ? sent : null;
      if (!isRefused) this.syncIn(RETRY_MS);
    }
  }
}

export function useSavedDraft(initial: Case): SavedDraft {
  const redraw = useRedraw();
  const [draft] = useState(() => new SavedDraft(initial, redraw));
  useEffect(() => {
    const warn = (event: Event) => {
      if (draft.isSaved) return;
      draft.sync();
      event.preventDefault();
    };
    const stop = new AbortController();
    for (const name of ["focus", "blur", "visibilitychange"])
      addEventListener(name, draft.sync, { signal: stop.signal });
    addEventListener("beforeunload", warn, { signal: stop.signal });
    return () => stop.abort();
  }, []);
  return draft;
}
