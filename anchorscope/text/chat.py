"""A model's chat template and tokenizer."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from anchorscope.errors import InputError
from anchorscope.text.thinking import MARKERS, Markers
from anchorscope.text.tokens import Tokenized

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerFast

CONTEXT_TOKENS = 8


class Chat:
    def __init__(self, tokenizer: PreTrainedTokenizerFast) -> None:
        self._tokenizer = tokenizer
        self._backend = tokenizer.backend_tokenizer
        self._backend.no_truncation()
        self._backend.no_padding()
        self.spell: Callable[[int], str] = cache(lambda token: self.decode([token]))
        """One token's text. Part of a character comes out as U+FFFD."""

    @property
    def markers(self) -> Markers | None:
        """Those of its thinking block."""
        known = str(self._tokenizer.chat_template) + "".join(self._tokenizer.get_added_vocab())
        return next((one for one in MARKERS if one.closer in known and one.opener[:7] in known), None)

    @property
    def can_think(self) -> bool:
        return self.markers is not None

    def prompt(self, message: str, system: str | None = None) -> tuple[str, list[int]]:
        """The rendered prompt and its tokens."""
        if self._tokenizer.chat_template is None:
            text = "".join(f"{part}\n\n" for part in (system, message) if part)
            return text, self._tokenizer(text, split_special_tokens=True)["input_ids"]
        text = self._render(message, system)
        typed = [part.strip() for part in (system, message) if part]
        return text, self._encode_around(text, [p for p in typed if self._has_control_token(p)])

    def encode(self, text: str) -> Tokenized:
        """Tokenize text that continues a prompt, so with no special tokens added."""
        encoded = self._tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
        # Some tokenizers trim a token's space from its offsets, so it starts where the last ended.
        starts, last_end = [], 0
        for start, end in encoded["offset_mapping"]:
            starts.append(min(start, last_end))
            last_end = end
        return Tokenized(text, encoded["input_ids"], starts)

    def encode_prompt(self, text: str) -> list[int]:
        """Tokenize a prompt that was rendered elsewhere, with the start token once if the model uses one."""
        tokens, start = list(self.encode(text).tokens), self._tokenizer.bos_token_id
        return [start, *tokens] if self._uses_start and tokens[:1] != [start] else tokens

    def encode_after(self, text: str, after: Sequence[int]) -> Sequence[int]:
        """Tokens that decode to `text` there. Alone, some tokenizers give a text a leading space."""
        tokens = self.encode(text).tokens
        if self.decode(tokens, after) == text:
            return tokens
        on_new_line = self.encode("\n" + text).tokens[len(self.encode("\n").tokens) :]
        return on_new_line if self.decode(on_new_line, after) == text else tokens

    def prompt_text(self, tokens: Sequence[int]) -> str:
        """For a server that tokenizes it again, and adds the start token if the model uses one."""
        return self.decode(
            tokens[1:] if self._uses_start and tokens[0] == self._tokenizer.bos_token_id else tokens
        )

    @property
    def _uses_start(self) -> bool:
        return bool(self._tokenizer("?")["input_ids"][0] == self._tokenizer.bos_token_id)

    @property
    def end_of_turn(self) -> str:
        return str(self._tokenizer.eos_token)

    @property
    def vocabulary_size(self) -> int:
        return len(self._tokenizer)

    @property
    def marker_tokens(self) -> list[str]:
        """The added tokens that thinking markers are made of."""
        spelled = "".join(markers.opener + markers.closing for markers in MARKERS)
        return [token for token in self._tokenizer.get_added_vocab() if token.strip() and token in spelled]

    def without_end_of_turn(self, response: str) -> str:
        """A response that was copied from a log often still holds the token that ended it."""
        return response.rstrip().removesuffix(self.end_of_turn).rstrip()

    def decode(self, tokens: Sequence[int], after: Sequence[int] = ()) -> str:
        """The text that `tokens` add, thinking markers included.

        Alone, a first token can lose its space, so they are decoded after some context.
        """
        context = list(after[-CONTEXT_TOKENS:])
        skipped = len(self._backend.decode(context, skip_special_tokens=False))
        return str(self._backend.decode([*context, *tokens], skip_special_tokens=False)[skipped:])

    def locate(self, tokens: Sequence[int], after: Sequence[int]) -> Tokenized:
        """Decode sampled tokens as they are. Tokenizing their text again could give others."""
        text, starts = "", []
        sequence = [*after[-CONTEXT_TOKENS:], *tokens]
        done = len(sequence) - len(tokens)
        for end in range(done + 1, len(sequence) + 1):
            starts.append(len(text))
            piece = self.decode(sequence[done:end], sequence[max(0, done - CONTEXT_TOKENS) : done])
            # A character that is spread over tokens decodes to U+FFFD until it is whole.
            if not piece.endswith("\ufffd") or end - done > CONTEXT_TOKENS or end == len(sequence):
                text, done = text + piece, end
        return Tokenized(text, tokens, starts)

    def find(self, question: str, prompt_tokens: Sequence[int]) -> tuple[int, int] | None:
        """The question's own tokens: never the template's, nor the first, on which much attention rests."""
        prompt, question = self.locate(prompt_tokens, ()), question.strip()
        # A short question can also occur by chance in the template or the instruction, so a place
        # where it ends a paragraph goes first.
        start = prompt.text.rfind(f"{question}\n\n")
        start = start if start >= 0 else prompt.text.rfind(question)
        if start < 0:
            return None
        first, end = max(1, prompt.snap(start)[0]), prompt.snap(start + len(question))[0]
        return (first, end) if first < end else None

    def _render(self, message: str, system: str | None) -> str:
        messages = [{"role": "system", "content": system}] if system else []
        messages.append({"role": "user", "content": message})
        try:
            rendered = self._tokenizer.apply_chat_template(
                messages, tokenize=False, add_generation_prompt=True
            )
        except Exception as error:  # A template can raise anything.
            advice = " Try again without a system prompt." if system else ""
            raise InputError(f"The model's chat template refused the prompt: {error}.{advice}") from error
        return str(rendered)

    def _has_control_token(self, text: str) -> bool:
        added = self._tokenizer.added_tokens_decoder.values()
        return any(token.special and token.content in text for token in added)

    def _encode_around(self, text: str, literals: list[str]) -> list[int]:
        """Tokenize so that a control token which a person typed stays text and ends no turn."""
        if not literals:
            return list(self.encode(text).tokens)
        before, literal, rest = text.rpartition(literals[-1])
        typed = self._tokenizer(literal, add_special_tokens=False, split_special_tokens=True)
        return [*self._encode_around(before, literals[:-1]), *typed["input_ids"], *self.encode(rest).tokens]
