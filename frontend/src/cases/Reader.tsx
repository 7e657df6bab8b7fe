import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { dateOf } from "../format";
import type { Case } from "../schema";
import { Markdown } from "../text/Markdown";
import { MathText } from "../text/MathText";
import { LiveFigure } from "./LiveFigure";
import "../styles/story.css";

/** The step that has reached the reading line, which lies below the figure where that is above the text. */
function stepInView(story: HTMLElement): number {
  const figure = story.querySelector(".live-figure")?.getBoundingClientRect();
  const covered = figure && figure.width > story.clientWidth * 0.9 ? figure.bottom : 0;
  const line = covered + (innerHeight - covered) * 0.45;
  const steps = [...story.querySelectorAll(".step")];
  return scrollY === 0
    ? 0
    : Math.max(
        0,
        steps.findLastIndex((step) => step.getBoundingClientRect().top < line),
      );
}

export function Reader({ caseStudy, children }: { caseStudy: Case; children?: ComponentChildren }) {
  const { story, version, withheld } = caseStudy;
  const root = useRef<HTMLDivElement>(null);
  const [active, setActive] = useState(0);
  const [isExploring, setExploring] = useState(false);
  useLayoutEffect(() => document.getElementById(location.hash.slice(1))?.scrollIntoView(), []);
  useEffect(() => {
    const follow = () => root.current && !isExploring && setActive(stepInView(root.current));
    const leave = ({ key }: KeyboardEvent) =>
      key === "Escape" && !document.querySelector("dialog") && setExploring(false);
    follow();
    addEventListener("scroll", follow);
    addEventListener("keydown", leave);
    return () => {
      removeEventListener("scroll", follow);
      removeEventListener("keydown", leave);
    };
  }, [isExploring]);

  return (
    <div class={isExploring ? "story exploring" : "story"} ref={root}>
      <article inert={isExploring}>
        <header>
          <h1>
            <MathText text={story.title || "Untitled"} />
          </h1>
          <p class="byline">
            {[story.authors, dateOf(caseStudy.dated), version ? `version ${version}` : "draft"]
              .filter(Boolean)
              .join(" · ")}
          </p>
          {children}
          <Markdown text={story.introduction} />
        </header>
        {story.steps.map(({ id, text }, place) => (
          <section key={id} id={`step-${place + 1}`} class="step" aria-current={place === active && "step"}>
            <button
              type="button"
              class="step-number"
              aria-label={`Show step ${place + 1}`}
              onClick={({ currentTarget }) => {
                currentTarget.parentElement?.scrollIntoView();
                setActive(place);
              }}
            >
              {place + 1}
            </button>
            <Markdown text={text} />
          </section>
        ))}
      </article>
      <LiveFigure steps={story.steps} {...{ active, withheld }} hasKeys={isExploring}>
        {(view) => (
          <>
            <span class="muted">
              {story.steps.length > 0 && `Step ${active + 1} of ${story.steps.length}`}
            </span>
            {(view || isExploring) && (
              <button type="button" onClick={() => setExploring(!isExploring)}>
                {isExploring ? "Back to the story" : "Explore"}
              </button>
            )}
          </>
        )}
      </LiveFigure>
    </div>
  );
}
