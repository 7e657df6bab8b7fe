"""Add methods to a trace that is finished, with its own model or another."""

from collections.abc import Collection, Sequence
from typing import Any

from anchorscope import limits
from anchorscope.engine.protocols import Model
from anchorscope.errors import InputError
from anchorscope.facts import Outcome, Rollout, Trace
from anchorscope.formats.document import Document
from anchorscope.methods import METHODS
from anchorscope.methods.setups import choose_token_limit, opening_of, setup_of
from anchorscope.methods.what_if import id_of
from anchorscope.request import Edit, Parent, Request
from anchorscope.text.thinking import divide, opened_by
from anchorscope.validation import without_nul

_SAMPLING = {"temperature", "top_p", "seed"}
_INHERITED = ("question", "hint", "about", "strategy", "anchoring", "steps")


def check_addition(document: Document, names: Sequence[str], model: str, stored: Collection[str]) -> None:
    """`stored` names the methods whose rollouts are at hand."""
    for name in names:
        method, earlier = METHODS[name], document.provenance.get(name)
        if method.after and method.after not in {*stored, *names}:
            raise InputError(f"The method {name} reads rollouts, and this library holds none for this trace.")
        if method.needs != "sampling":
            continue
        if not document.targets and not (name != "forced" and document.graded):
            raise InputError(
                f"The method {name} grades answers, and this trace has no answer and no reference."
            )
        # New rollouts join the old ones, so both must come from the same weights.
        if (
            earlier
            and name != "edit"
            and not (earlier.model == model and earlier.model_revision and name in stored)
        ):
            raise InputError(
                f"This trace already has {name} from {earlier.model}, and new rollouts cannot be mixed in. "
                "Paste its text as a new trace instead."
            )


def request_for(document: Document, model: str, names: Sequence[str], **fields: Any) -> Request:
    """With the trace's own strategy and sampling. `fields` that are None take their defaults."""
    made = document.provenance.get("resampling") or document.provenance.get("trace")
    own: dict[str, Any] = made.model_dump(include=_SAMPLING) if made else {}
    if made and made.model == model and made.model_revision:
        own["token_limit"] = made.token_limit
    request = Request.of(
        own,
        **fields,
        **{name: getattr(document, name) for name in ("question", "hint", "strategy", "anchoring")},
        model=model,
        methods=names,
    )
    if edit := request.edit:
        _check_edit(document, edit, model)
    if "resampling" in names:
        request.check_size(len(document.sentences))
    if (
        "resilience" in names
        and "resampling" not in names
        and request.sentence is None
        and not document.anchors()
    ):
        raise InputError("This trace has no anchor. Name a sentence to measure the resilience of.")
    return request


def _check_edit(document: Document, edit: Edit, model: str) -> None:
    if edit.cut > (size := len(document.sentences)):
        kept = (
            f", so it cannot keep {edit.keep} after sentence {edit.sentence}" if edit.sentence < size else ""
        )
        raise InputError(f"This trace's last sentence is {size - 1}{kept}.")
    if len({id_of(edit, model), *(made.id for made in document.edits)}) > limits.EDITS:
        raise InputError(
            f"A trace can have {limits.EDITS} edits. Make a rollout a trace of its own, and edit that."
        )


def branch_request(document: Document, series: str, rollout: Rollout, **fields: Any) -> Request:
    """For a trace of its own, whose text is a rollout's with what it followed."""
    made = next((made for made in document.edits if series == made.series), None)
    source = document.provenance.get(series.partition(":")[0])
    if rollout.text is None or source is None:
        raise InputError("The source of this trace does not keep that rollout's text.")
    model = fields.pop("model", None) or (made.model if made else source.model)
    prefix = document.prefix(made.edit.sentence) + made.written if made else document.prefix(rollout.cut)
    graded = document.graded.get(document.behaviour.name) if document.behaviour else None
    is_whole = rollout.outcome.kind != "cut_off" and not made and model == source.model
    inherited = {
        **source.model_dump(include=_SAMPLING),
        **{name: getattr(document, name) for name in _INHERITED},
        "answer": document.reference,
        "token_limit": source.token_limit if is_whole else None,
        "behaviour": graded.rubric if graded else None,
    }
    return Request.of(
        inherited,
        **fields,
        model=model,
        prompt=document.prompt if _suits(document, model) else None,
        trace=without_nul(prefix + rollout.text),
        parent=Parent(
            id=document.id,
            revision=document.revision,
            sentence=made.edit.sentence if made else rollout.cut,
            edit=made.id if made else None,
        ),
    )


def _suits(document: Document, model: str) -> bool:
    """An imported prompt is plain text, and suits any model. One of ours is in its own model's template."""
    return bool(document.prompt) and (document.model == model or document.draws is None)


def tokenize(model: Model, document: Document, request: Request, names: Sequence[str]) -> Trace:
    """The document's sentences, exactly as they are split, in this model's tokens."""
    for name in names:
        earlier = document.provenance.get(name)
        is_joined = METHODS[name].needs == "sampling" and name != "edit"
        if is_joined and earlier and earlier.model_revision != model.revision:
            raise InputError(f"{model.name} has changed since this trace's {name}. Submit it as a new trace.")
    if _suits(document, model.name):
        prompt = document.prompt
        prompt_tokens = model.chat.encode_prompt(document.prompt)
        opening = document.opening
    else:
        prompt, prompt_tokens = model.chat.prompt(request.message, request.system)
        markers = divide(document.opening + document.conclusion, document.prompt).markers
        opening = f"{markers.opener}\n" if markers and not opened_by(prompt) else ""
        if request.in_form:
            opening = opening_of(model.chat, prompt)

    texts = [sentence.text for sentence in document.sentences]
    response = model.chat.encode(opening + "".join(texts) + document.conclusion)
    limit = choose_token_limit(model, request.token_limit, len(prompt_tokens), len(response.tokens))
    return Trace(
        question=document.question,
        reference=document.reference,
        model=model.name,
        setup=setup_of(model, request, limit),
        prompt=prompt,
        opening=opening,
        sentences=texts,
        conclusion=document.conclusion,
        outcome=Outcome.of(document.answer),
        draws=0,
        seeks_answers=bool(document.targets),
        strategy=document.strategy,
        anchoring=document.anchoring,
        confidences=[s.step.confidence if s.step else None for s in document.sentences if document.anchoring],
        tokens=(*prompt_tokens, *response.tokens),
        prompt_tokens=len(prompt_tokens),
        cuts=[len(prompt_tokens) + cut for cut in response.cuts(texts, len(opening))],
    )
