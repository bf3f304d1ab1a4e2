"""The two API formats: OpenAI's Chat Completions, which local servers share, and Anthropic's Messages."""

from __future__ import annotations

import base64
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Any, ClassVar
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

if TYPE_CHECKING:
    from percept.config.judge import JudgeConfig

OUT_OF_TOKENS = re.compile(r"(?:max_\w*tokens|output limit)[^.]* reached|higher max_\w*tokens", re.IGNORECASE)
"""The error with which OpenAI answers when a model has used up its tokens on reasoning."""
LIMIT_TOO_LARGE = re.compile(r"too large|context (?:length|window|size)", re.IGNORECASE)
_OTHER_CAUSE = re.compile(r"model|image|token|temperature|log[ _]?prob|context|content|key", re.IGNORECASE)


class CompletionToken(Struct, frozen=True):
    """One token of a reply, with the likeliest alternatives to it."""

    token: str
    logprob: float
    top_logprobs: tuple[CompletionToken, ...] | None = None


class Completion(Struct, frozen=True):
    """A model's reply, whichever API it came through."""

    text: str
    tokens: tuple[CompletionToken, ...] = ()
    usage: tuple[int, int] | None = None
    """The numbers of input and output tokens, where the server gave them."""
    refused: bool = False
    cut_short: bool = False
    reasoning: str = ""
    """What the server has taken out of the text as the model's reasoning."""


class ApiFormat:
    """Builds the requests of one API, and reads its replies."""

    path: ClassVar[str]

    def __init__(self, config: JudgeConfig) -> None:
        self._config = config

    def headers(self) -> dict[str, str]:
        raise NotImplementedError

    def request(self, jpeg: bytes | None, text: str, max_tokens: int) -> dict[str, Any]:
        raise NotImplementedError

    def completion(self, body: Any) -> Completion:
        """Reads a reply. One of another shape raises ValueError, LookupError, TypeError or AttributeError."""
        raise NotImplementedError

    def adapt(self, request: dict[str, Any], error_message: str) -> bool:
        """Stops sending the options that the server refused, and returns whether this request has one."""
        return False

    def settle(self, *, accepted: bool) -> None:
        """Called when a request has been accepted, or has failed in a way that `adapt` can't mend."""


class OpenAiFormat(ApiFormat):
    """OpenAI's Chat Completions API."""

    path = "chat/completions"

    def __init__(self, config: JudgeConfig) -> None:
        super().__init__(config)
        self._unwanted: set[str] = set()
        self._is_store_settled = f".{urlsplit(config.url).hostname}".endswith(".openai.com")
        """Whether it is known if the server takes `store`. OpenAI does, so there it is never left out."""

    def headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self._config.api_key}"} if self._config.api_key else {}

    def request(self, jpeg: bytes | None, text: str, max_tokens: int) -> dict[str, Any]:
        content: list[dict[str, Any]] = [{"type": "text", "text": text}]
        if jpeg is not None:
            url = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
            content.insert(0, {"type": "image_url", "image_url": {"url": url}})
        # Local servers may ignore the newer name, and OpenAI's reasoning models refuse the older.
        limit = "max_completion_tokens" if "max_tokens" in self._unwanted else "max_tokens"
        # OpenAI keeps a newer account's requests unless told not to, and any server may be a gateway to it.
        options = {limit: max_tokens, "temperature": 0, "logprobs": True, "top_logprobs": 5, "store": False}
        return {
            "model": self._config.model,
            "messages": [{"role": "user", "content": content}],
            "stream": False,
        } | {key: value for key, value in options.items() if key not in self._unwanted}

    def adapt(self, request: dict[str, Any], error_message: str) -> bool:
        named = {key for key in ("temperature", "max_tokens") if key in error_message}
        if re.search(r"log[ _]?prob", error_message, re.IGNORECASE):
            named |= {"logprobs", "top_logprobs"}
        # A limit that is too large is no reason to send one that the server may ignore.
        if LIMIT_TOO_LARGE.search(error_message):
            named.discard("max_tokens")
        # Some servers refuse a field that they do not know without naming it.
        is_suspect = re.search(r"\bstore\b", error_message) or not _OTHER_CAUSE.search(error_message)
        if is_suspect and not self._is_store_settled:
            named.add("store")
        self._unwanted |= named
        return not named.isdisjoint(request)

    def settle(self, *, accepted: bool) -> None:
        if accepted:
            self._is_store_settled = True
        elif not self._is_store_settled:
            self._unwanted.discard("store")

    def completion(self, body: Any) -> Completion:
        choice = body["choices"][0]
        message, ending = choice["message"], choice.get("finish_reason")
        tokens: tuple[CompletionToken, ...] = ()
        with suppress(ValueError, LookupError, TypeError):
            tokens = msgspec.convert(choice["logprobs"]["content"], tuple[CompletionToken, ...])
        return Completion(
            _text(message.get("refusal") or message.get("content") or ""),
            tokens,
            _usage(body, "prompt_tokens", "completion_tokens"),
            refused=bool(message.get("refusal")) or ending == "content_filter",
            cut_short=ending == "length",
            reasoning=str(message.get("reasoning") or message.get("reasoning_content") or ""),
        )


class AnthropicFormat(ApiFormat):
    """Anthropic's Messages API.

    It gives no token probabilities, and its newer models refuse a temperature.
    """

    path = "messages"

    def headers(self) -> dict[str, str]:
        key = {"x-api-key": self._config.api_key} if self._config.api_key else {}
        # Not the newest: Anthropic keeps each version stable, and this one covers older models too.
        return {"anthropic-version": "2023-06-01"} | key

    def request(self, jpeg: bytes | None, text: str, max_tokens: int) -> dict[str, Any]:
        content: list[dict[str, Any]] = [{"type": "text", "text": text}]
        if jpeg is not None:
            source = {"type": "base64", "media_type": "image/jpeg", "data": base64.b64encode(jpeg).decode()}
            content.insert(0, {"type": "image", "source": source})
        messages = [{"role": "user", "content": content}]
        return {"model": self._config.model, "max_tokens": max_tokens, "messages": messages}

    def completion(self, body: Any) -> Completion:
        return Completion(
            _text(body["content"]),
            usage=_usage(body, "input_tokens", "output_tokens"),
            refused=body.get("stop_reason") == "refusal",
            cut_short=body.get("stop_reason") in ("max_tokens", "model_context_window_exceeded"),
        )


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "".join(block["text"] for block in content if block["type"] == "text")


def _usage(body: Any, *keys: str) -> tuple[int, int] | None:
    """Returns the token counts, or None for missing or absurd ones, which must not lift the caps."""
    with suppress(LookupError, TypeError):
        read, written = (body["usage"][key] for key in keys)
        if type(read) is type(written) is int and 0 < read < 10**7 and 0 <= written < 10**7:
            # Some servers count a model's reasoning tokens only in the total.
            total = body["usage"].get("total_tokens")
            return read, max(written, total - read) if type(total) is int and total < 10**7 else written
    return None
