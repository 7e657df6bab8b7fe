import { Editor } from "../cases/Editor";
import { mount } from "../mount";
import type { Case } from "../schema";

mount<{ draft: Case }>(({ draft }) => <Editor initial={draft} />);
