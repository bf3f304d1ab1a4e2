"""The client through which every call to the judge goes."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from percept.config.judge import Api, JudgeConfig
from percept.core.questions import (
    MAX_QUESTIONS,
    JudgeReplies,
    JudgeReply,
    MarkedEntity,
    UnknownReason,
    one_line,
)
from percept.judge import parsing, prompt
from percept.judge.apis import LIMIT_TOO_LARGE, OUT_OF_TOKENS, AnthropicFormat, Completion, OpenAiFormat
from percept.judge.budget import FIRST_GUESS, JudgeBudget, JudgeUsage
from percept.judge.reasoning import answer_text
from percept.judge.transport import CallError, JudgeTransport

if TYPE_CHECKING:
    from percept.sources.base import Image
    from percept.store.state import State

REPLY_TOKENS = 192
"""The token limit of a reply: enough for every answer, and an end to a small model's rambling."""
THINKING_TOKENS = 4096
"""The limit for a model that was cut short, as one that reasons first is."""
_LEAST_THINKING_TOKENS = 512
FIRST_PAUSE = 5.0
"""The seconds to pause after a rate limit that names no time. It doubles while they keep coming."""
LONGEST_GUESSED_PAUSE = 300.0
LONGEST_PAUSE = 3600.0
_log = logging.getLogger("percept.judge")


class TextReply(Struct, frozen=True):
    """A model's reply to a prompt without a picture."""

    text: str
    """The reply, or what went wrong if `doubt` is set."""
    doubt: UnknownReason | None = None
    cut_short: bool = False
    """Whether the model reached the token limit, so that the end of the text is missing."""


class Judge:
    """Calls the model within its caps and rate limits. All cameras share one.

    `clock` gives seconds since 1970. It times the caps and pauses, but not the config's `timeout`.
    """

    def __init__(
        self, config: JudgeConfig, state: State | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        self.config, self._clock = config, clock
        self._api = AnthropicFormat(config) if config.effective_api is Api.ANTHROPIC else OpenAiFormat(config)
        self._transport = JudgeTransport(config, self._api.headers())
        self._budget = JudgeBudget(config, state, clock)
        self._picture_tokens, self._usual = REPLY_TOKENS, FIRST_GUESS
        self._text_tokens, self._thinking_tokens = 0, THINKING_TOKENS
        self._pause, self._next_pause = (0.0, 0.0), FIRST_PAUSE

    @property
    def usage(self) -> JudgeUsage:
        """The usage since this client was made."""
        return self._budget.total

    def allowed(self) -> bool:
        """Returns whether `ask` would make a call now. It charges nothing, and does no I/O."""
        return self.wait() == 0

    def wait(self) -> float:
        """Returns the seconds until a call is allowed."""
        return max(self._budget.wait()[0], self._paused())

    def ask(
        self, image: Image, questions: Sequence[str], entities: Sequence[MarkedEntity] = ()
    ) -> JudgeReplies:
        """Asks yes-or-no questions about a BGR image, which is left as it is.

        It blocks for at most `timeout`, and never raises.
        """
        if not questions:
            return JudgeReplies(())
        asked, spent = questions[:MAX_QUESTIONS], list[JudgeUsage]()
        try:
            completion = self._complete(
                prompt.prompt_picture(image, entities), prompt.prompt_text(asked, entities), spent
            )
            replies = parsing.parse_replies(
                replace(completion, text=self._transport.redact(completion.text)), len(asked)
            )
        except Exception as error:
            replies = (JudgeReply.unknown(*_failure(error)),) * len(asked)
        beyond = JudgeReply.unknown(
            UnknownReason.OVER_BUDGET, f"a call takes at most {MAX_QUESTIONS} questions"
        )
        total = sum(spent, JudgeUsage())
        replies += (beyond,) * (len(questions) - len(asked))
        return JudgeReplies(replies, total.input_tokens, total.output_tokens)

    def complete(self, instructions: str, text: str, *, max_tokens: int = REPLY_TOKENS) -> TextReply:
        """Sends a prompt without a picture. It blocks for at most `timeout`, and never raises.

        It makes one call at most, so that callers can count. A model that used up `max_tokens` on reasoning
        gets more the next time.
        """
        # One message, since small models' templates drop a system prompt.
        message, deadline = f"{instructions}\n\n{text}", time.monotonic() + self.config.timeout
        try:
            completion = self._call(None, message, max(max_tokens, self._text_tokens), deadline, [])
        except Exception as error:
            doubt, cause = _failure(error)
            if doubt is UnknownReason.REJECTED:
                self._text_tokens = 0
            return TextReply(one_line(cause), doubt)
        answer = answer_text(self._transport.redact(completion.text))
        if completion.refused:
            return TextReply(one_line(answer) or "the model declined to answer", UnknownReason.REFUSED)
        if not answer:
            if completion.cut_short:
                self._text_tokens = max_tokens + self._thinking_tokens
            return TextReply("the reply held no answer", UnknownReason.UNREADABLE, completion.cut_short)
        return TextReply(answer, cut_short=completion.cut_short)

    def models(self, timeout: float) -> list[str]:
        """Returns the models that the server lists, or raises CallError.

        It costs nothing and sends no picture.
        """
        listing = self._transport.exchange("models", None, time.monotonic() + timeout)
        try:
            return [one_line(self._transport.redact(model["id"])) for model in listing["data"] or ()]
        except (LookupError, TypeError, AttributeError):
            raise CallError(UnknownReason.UNREADABLE, "the reply was not a list of models") from None

    def _paused(self) -> float:
        """Returns the seconds left of a pause.

        A clock that was set back ends the pause, and does not extend it.
        """
        (since, until), now = self._pause, self._clock()
        return until - now if since <= now < until else 0.0

    def _complete(self, jpeg: bytes, message: str, spent: list[JudgeUsage]) -> Completion:
        """Makes the call, and repeats it with more tokens if the reply was cut short."""
        deadline, max_tokens = time.monotonic() + self.config.timeout, self._picture_tokens
        completion = self._call(jpeg, message, max_tokens, deadline, spent)
        if completion.cut_short and max_tokens < self._thinking_tokens:
            self._picture_tokens = self._thinking_tokens
            return self._call(jpeg, message, self._thinking_tokens, deadline, spent)
        return completion

    def _call(
        self, jpeg: bytes | None, message: str, max_tokens: int, deadline: float, spent: list[JudgeUsage]
    ) -> Completion:
        if paused := self._paused():
            raise CallError(UnknownReason.RATE_LIMITED, f"the server is left alone for {paused:.0f} s more")
        if (charged := self._budget.reserve()) is None:
            wait, cap = self._budget.wait()
            raise CallError(UnknownReason.OVER_BUDGET, f"'{cap}' allows the next call in {wait:.0f} s")
        # A call that timed out, or came back uncounted, may still be billed.
        tokens, failed = self._usual, True
        try:
            completion = self._request(jpeg, message, max_tokens, deadline)
            tokens = self._usual = completion.usage or self._usual
            failed, self._next_pause = False, FIRST_PAUSE
            return completion
        except CallError as error:
            tokens = tokens if error.doubt in (UnknownReason.TIMEOUT, UnknownReason.UNREADABLE) else (0, 0)
            if error.doubt is UnknownReason.REJECTED:
                # THINKING_TOKENS may be more than this model's context.
                self._picture_tokens = REPLY_TOKENS
                if max_tokens >= self._thinking_tokens and LIMIT_TOO_LARGE.search(str(error)):
                    self._thinking_tokens = max(self._thinking_tokens // 2, _LEAST_THINKING_TOKENS)
            self._back_off(error)
            raise
        finally:
            spent.append(JudgeUsage(1, int(failed), *tokens, self.config.cost(*tokens)))
            self._budget.settle(charged, spent[-1])

    def _request(self, jpeg: bytes | None, message: str, max_tokens: int, deadline: float) -> Completion:
        """Sends the request, and again without any option that the server refuses."""
        while True:
            request = self._api.request(jpeg, message, max_tokens)
            try:
                body = self._transport.exchange(self._api.path, request, deadline)
                break
            except CallError as error:
                if error.status == 400 and OUT_OF_TOKENS.search(str(error)):
                    self._api.settle(accepted=True)
                    # The error has no counts, but all of the limit was used, and may be billed.
                    return Completion("", usage=(self._usual[0], max_tokens), cut_short=True)
                is_about_options = (
                    error.status in (400, 403, 422, 501) and error.doubt is not UnknownReason.REFUSED
                )
                if not is_about_options or not self._api.adapt(request, str(error)):
                    self._api.settle(accepted=False)
                    raise
        self._api.settle(accepted=True)
        try:
            return self._api.completion(body)
        except (ValueError, LookupError, TypeError, AttributeError):
            text = f"the reply was not in the form of the {self.config.effective_api} API"
            raise CallError(UnknownReason.UNREADABLE, text) from None

    def _back_off(self, error: CallError) -> None:
        pause = error.pause
        if pause is None and (error.doubt is UnknownReason.RATE_LIMITED or error.status == 529):
            pause, self._next_pause = self._next_pause, min(self._next_pause * 2, LONGEST_GUESSED_PAUSE)
        if pause:
            now = self._clock()
            self._pause = now, now + min(pause, LONGEST_PAUSE)


def _failure(error: Exception) -> tuple[UnknownReason, str]:
    if isinstance(error, CallError):
        return error.doubt, str(error)
    _log.error("The judge could not be asked: %s", type(error).__name__)
    return UnknownReason.REJECTED, f"the request could not be made: {type(error).__name__}"
