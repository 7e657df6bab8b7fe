import { post } from "../api";
import { Failure } from "../controls";
import type { Job, ReadyProblem } from "../schema";
import { useAction } from "../useAction";
import type { Importer } from "./Importer";

export const TOUR = "example-tour";

interface Props {
  example: ReadyProblem;
  importer: Importer;
  isEmpty: boolean;
  hasTour: boolean;
}

export function Welcome({ example, importer, isEmpty, hasTour }: Props) {
  const { run, failure, isBusy } = useAction();
  const runExample = () =>
    run(async () => {
      const job = await post<Job>("/jobs", { question: example.question, answer: example.answer });
      location.assign(`/traces/${job.trace_id}`);
    });
  return (
    <>
      <p class="lead">
        Anchorscope shows which sentences of a model's reasoning decided its answer, and how sure we can be of
        that.{" "}
        {isEmpty ? "There are no traces here yet." : "The traces below are examples, from a small model."}{" "}
        {hasTour && <a href={`/cases/${TOUR}`}>Take the tour</a>}
      </p>
      <div class="offers">
        <section>
          <h2>Read the published traces</h2>
          <p>
            The reasoning models of the Thought Anchors paper, on maths problems and blackmail scenarios. No
            language model is needed.
          </p>
          <button
            type="button"
            class="primary"
            disabled={importer.isBusy}
            onClick={() => importer.start("published")}
          >
            Import the published traces
          </button>
        </section>
        <section>
          <h2>Watch one being measured</h2>
          <p>
            A model on this machine answers “{example.question}”, and the chart fills in as its rollouts
            arrive.
          </p>
          <button type="button" class="primary" disabled={isBusy} onClick={runExample}>
            Run this problem
          </button>
        </section>
      </div>
      <Failure>{failure}</Failure>
    </>
  );
}
