"""The Thought Anchors authors' folders: MODEL/[SETTINGS/]KIND_base_solution/problem_N/."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter, ValidationError

from anchorscope.errors import InputError
from anchorscope.formats.document import read_json
from anchorscope.formats.importers.containers import File
from anchorscope.validation import explain

FORCED = "_forced_answer"
_TRACE_FILES = re.compile(
    r"(problem|scenario|base_solution|summary|chunks(_labeled|_resampled)?|step_importance(_supp)?)\.json"
)
_CHUNK = re.compile(r"chunk_(\d{1,6})")
_PROBLEM = re.compile(r"(?:problem|scenario)_(.+)")
_KIND = re.compile(r".+_base_solution.*")
_SETTINGS = re.compile(r"temperature_(\d+(?:\.\d+)?)_top_p_(\d+(?:\.\d+)?).*")
_HUB_NAMES = {
    "deepseek-r1-distill-qwen-14b": "deepseek-ai/DeepSeek-R1-Distill-Qwen-14B",
    "deepseek-r1-distill-llama-8b": "deepseek-ai/DeepSeek-R1-Distill-Llama-8B",
    "qwq-32b": "Qwen/QwQ-32B",
}


@dataclass
class TraceFiles:
    parts: tuple[str, ...]
    """Its path, from the model's folder on where that can be told."""
    files: dict[str, File] = field(default_factory=dict)
    """By path inside the folder. Those of its forced-answer twin start with `FORCED`."""

    @property
    def source(self) -> str:
        return "/".join(self.parts)

    @property
    def model(self) -> str:
        is_named = len(self.parts) > 2 and not _SETTINGS.fullmatch(self.parts[0])
        return _HUB_NAMES.get(self.parts[0].lower(), self.parts[0]) if is_named else "unknown model"

    @property
    def sampling(self) -> dict[str, float]:
        found = next(filter(None, map(_SETTINGS.fullmatch, self.parts)), None)
        return {"temperature": float(found[1]), "top_p": float(found[2])} if found else {}

    def rollout_files(self, prefix: str = "") -> dict[int, str]:
        """The name of each cut's solutions.json."""
        found = (re.fullmatch(rf"{prefix}{_CHUNK.pattern}/solutions\.json", name) for name in self.files)
        return {int(match[1]): match[0] for match in found if match}

    def optional[Content](self, name: str, shape: TypeAdapter[Content]) -> Content | None:
        return self.required(name, shape) if name in self.files else None

    def required[Content](self, name: str, shape: TypeAdapter[Content]) -> Content:
        if name not in self.files:
            raise InputError(f"It has no {name}.")
        try:
            return shape.validate_python(read_json(self.files[name].content(), name))
        except ValidationError as error:
            raise InputError(f"{name} is not as expected. {explain(error.errors()[:2])}") from None


def problem_name(folder: str) -> str:
    found = _PROBLEM.fullmatch(folder.strip())
    return found[1] if found else folder.strip()


def group_by_trace(files: Sequence[File]) -> tuple[list[TraceFiles], list[File]]:
    """The trace folders, and the JSON files that belong to none."""
    folders: dict[tuple[str, ...], TraceFiles] = {}
    others = []
    for file in files:
        depth = 2 if file.path.name == "solutions.json" and _CHUNK.fullmatch(file.path.parent.name) else 1
        if depth == 1 and not _TRACE_FILES.fullmatch(file.path.name):
            others.append(file)
            continue
        parts, name = list(file.path.parts[:-depth]), "/".join(file.path.parts[-depth:])
        if len(parts) > 1 and parts[-2].endswith(FORCED):
            parts[-2], name = parts[-2].removesuffix(FORCED), FORCED + name
        folders.setdefault(tuple(parts), TraceFiles(_from_the_model_on(parts))).files[name] = file
    # A file with one of those names is not yet a trace.
    traces = {
        key: f
        for key, f in folders.items()
        if _PROBLEM.fullmatch(f.parts[-1]) or any(name.startswith("chunk") for name in f.files)
    }
    others += [file for key in folders.keys() - traces.keys() for file in folders[key].files.values()]
    return list(traces.values()), [file for file in others if file.path.parent.parts not in traces]


def _from_the_model_on(parts: list[str]) -> tuple[str, ...]:
    """What lies above the model's folder says nothing of the trace, and may name a person."""
    if len(parts) < 2 or not _KIND.fullmatch(parts[-2]):
        return tuple(parts[-1:]) or ("the top folder",)
    return tuple(parts[-4:] if len(parts) > 2 and _SETTINGS.fullmatch(parts[-3]) else parts[-3:])
