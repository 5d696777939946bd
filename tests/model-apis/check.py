"""Checks recorded exchanges between rallygate and its strict stub with the vendors' SDKs.

Each request must fit the SDK's request type. The SDK then makes the same call and is given the
stub's reply, which it must parse. Where it has a client for the route, it must choose the address
and the key's header that we chose.
"""

# The SDKs are installed only for this check.
# mypy: disable-error-code="import-not-found"

import json
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
import pydantic
from anthropic.types.message_create_params import MessageCreateParamsStreaming
from google.genai import types as gemini
from mistralai.client.models import ChatCompletionStreamRequestTypedDict
from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming
from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from clients import BY_ROUTE
from shapes import faults

KEY_HEADERS = {"authorization", "api-key", "x-api-key", "x-goog-api-key"}
# What these servers add to OpenAI's protocol.
EXTENSIONS = {
    "openrouter": ("cache_control", "reasoning_details"),
    "deepseek": ("reasoning_content",),
}
GEMINI_FIELDS = {
    "systemInstruction": gemini.Content,
    "contents": list[gemini.Content],
    "generationConfig": gemini.GenerationConfig,
    "tools": list[gemini.Tool],
    "toolConfig": gemini.ToolConfig,
}


@dataclass
class Exchange:
    route: str
    host: str
    target: str
    headers: dict[str, str]
    body: dict[str, Any]
    reply: str

    @property
    def protocol(self) -> str:
        action = self.target.split("?")[0].replace(":", "/").rsplit("/", 1)[1]
        if self.route == "mistral":
            return "mistral"
        return {
            "messages": "messages",
            "streamRawPredict": "messages",
            "responses": "responses",
            "completions": "chat",
            "streamGenerateContent": "gemini",
        }[action]

    @property
    def parameters(self) -> dict[str, Any]:
        """The body with the model that Vertex and Gemini take in the path."""
        model = self.target.rsplit("/", 1)[1].split(":")[0]
        body = {key: value for key, value in self.body.items() if key != "anthropic_version"}
        return {"model": model, **body}


def request_faults(exchange: Exchange, body: dict[str, Any]) -> list[str]:
    if exchange.protocol == "gemini":
        return [it for key in body if key != "model" for it in gemini_faults(key, body[key])]
    shape = {
        "messages": MessageCreateParamsStreaming,
        "responses": ResponseCreateParamsStreaming,
        "chat": CompletionCreateParamsStreaming,
        "mistral": ChatCompletionStreamRequestTypedDict,
    }[exchange.protocol]
    allowed = tuple(f".{field} is unknown" for field in EXTENSIONS.get(exchange.route, ()))
    return [fault for fault in faults(body, shape) if not fault.endswith(allowed)]


def gemini_faults(key: str, value: Any) -> list[str]:
    if key not in GEMINI_FIELDS:
        return [f"body.{key} is unknown"]
    try:
        pydantic.TypeAdapter(GEMINI_FIELDS[key]).validate_json(json.dumps(value))
    except pydantic.ValidationError as error:
        return [str(error)]
    return []


def replay(exchange: Exchange) -> Any:
    """Has the SDK make the call and read the stub's reply. Returns the request that it sent."""
    sent = []

    def answer(request: Any) -> Any:
        sent.append(request)
        headers = {"content-type": "text/event-stream"}
        return httpx2.Response(200, headers=headers, content=exchange.reply)

    vendor = {"messages": "anthropic", "gemini": "gemini"}.get(exchange.protocol, "openai")
    make_client = BY_ROUTE.get(exchange.route, BY_ROUTE[vendor])
    client = make_client(httpx2.Client(transport=httpx2.MockTransport(answer)))
    if not finishes(client, exchange):
        raise ValueError("the SDK found no finished answer in the reply")
    return sent[0]


def finishes(client: Any, exchange: Exchange) -> bool:
    model, hello = exchange.parameters["model"], [{"role": "user", "content": "Hello"}]
    match exchange.protocol:
        case "messages":
            with client.messages.stream(model=model, max_tokens=9, messages=hello) as stream:
                return stream.get_final_message().stop_reason in ("end_turn", "tool_use")
        case "responses":
            with client.responses.stream(model=model, input=hello) as stream:
                return bool(stream.get_final_response().status == "completed")
        case "gemini":
            chunks = list(client.models.generate_content_stream(model=model, contents="Hello"))
            return bool(chunks[-1].candidates[0].finish_reason == "STOP")
        case "mistral":
            chunks = [event.data for event in client.chat.stream(model=model, messages=hello)]
        case _:
            chunks = list(client.chat.completions.create(model=model, messages=hello, stream=True))
    return chunks[-1].choices[0].finish_reason in ("stop", "tool_calls")


def route_faults(exchange: Exchange, theirs: Any) -> list[str]:
    pairs = [
        (exchange.host.lower(), theirs.url.host),
        (exchange.target, theirs.url.raw_path.decode()),
        (KEY_HEADERS & set(exchange.headers), KEY_HEADERS & set(theirs.headers)),
        (
            exchange.body.get("anthropic_version"),
            json.loads(theirs.content).get("anthropic_version"),
        ),
    ]
    return [f"we send {ours}, and the SDK {its}" for ours, its in pairs if ours != its]


def main(file: Path) -> int:
    found, counts = set(), Counter[str]()
    for fields in json.loads(file.read_text()):
        exchange = Exchange(**fields)
        mine = request_faults(exchange, exchange.parameters)
        if not request_faults(exchange, {**exchange.parameters, "planted": 1}):
            mine.append("a planted field went unnoticed")
        theirs = replay(exchange)
        if exchange.route in BY_ROUTE:
            mine += route_faults(exchange, theirs)
        found |= {f"{exchange.route}: {fault}" for fault in mine}
        counts[exchange.protocol] += 1
    print(*sorted(found), f"{len(found)} faults in {dict(counts)}", sep="\n")
    return 1 if found or len(counts) < 5 else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
