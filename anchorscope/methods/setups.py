"""What is settled before a model starts on a trace: its token limit, its opening and its sampling."""

from anchorscope import __version__, limits
from anchorscope.engine.protocols import Model
from anchorscope.errors import InputError
from anchorscope.facts import Setup
from anchorscope.request import Request
from anchorscope.text.chat import Chat
from anchorscope.text.outcomes import ASKING_TOKENS
from anchorscope.text.plans import OPENING
from anchorscope.text.thinking import opened_by

TOKEN_LIMIT = 1_024
THINKING_TOKEN_LIMIT = 16_384
_MIN_ROOM = 16


def choose_token_limit(model: Model, asked: int | None, prompt: int, pasted: int = 0) -> int:
    """`prompt` and `pasted` are lengths in tokens. Refuses what cannot fit."""
    if pasted > limits.TRACE_TOKENS:
        raise InputError(
            f"The trace has {pasted:,} tokens, and the limit is {limits.TRACE_TOKENS:,}. Shorten it."
        )
    room = model.context_tokens - prompt - ASKING_TOKENS
    if room < pasted + _MIN_ROOM:
        what = "prompt and trace take" if pasted else "prompt takes"
        raise InputError(
            f"The {what} {prompt + pasted:,} tokens, which leaves no room to reason in "
            f"the {model.context_tokens:,}-token context of {model.name}. Shorten it, or choose a model "
            "with a longer context."
        )
    if asked and asked <= pasted:
        raise InputError(
            f"The trace has {pasted:,} tokens, and the token limit is {asked:,}. Raise the limit."
        )
    usual = THINKING_TOKEN_LIMIT if model.chat.can_think else TOKEN_LIMIT
    return min(room, asked or max(usual, 2 * pasted))


def opening_of(chat: Chat, prompt: str) -> str:
    """The start of the form, after an empty thinking block where the model expects one."""
    if markers := opened_by(prompt):
        return markers.closing.lstrip("\n") + OPENING
    return chat.markers.opener + chat.markers.closing + OPENING if chat.markers else OPENING


def setup_of(model: Model, request: Request, token_limit: int) -> Setup:
    return Setup(
        model_revision=model.revision,
        precision=model.precision,
        temperature=request.temperature,
        top_p=request.top_p,
        token_limit=token_limit,
        seed=request.seed,
        version=__version__,
    )
