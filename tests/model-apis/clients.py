"""The vendors' own clients for each route of docs/clouds.md. None of them reaches a network."""

# The SDKs are installed only for this check.
# mypy: disable-error-code="import-not-found"

from collections.abc import Callable
from typing import Any

import anthropic
import openai
from google import genai
from google.oauth2.credentials import Credentials
from mistralai.client import Mistral
from openai.providers import bedrock

KEY = "dummy-key"
REGION = "us-east-1"

Factory = Callable[[Any], Any]


def strict(client: Any, http: Any, **settings: Any) -> Any:
    """A client that validates each reply against its types."""
    return client(http_client=http, _strict_response_validation=True, **settings)


def google(http: Any, version: str | None = None, **settings: Any) -> Any:
    return genai.Client(http_options={"httpx_client": http, "api_version": version}, **settings)


# Each is given only what a user would tell it, so it works out the address and the header itself.
BY_ROUTE: dict[str, Factory] = {
    "anthropic": lambda http: strict(anthropic.Anthropic, http, api_key=KEY),
    "openai": lambda http: strict(openai.OpenAI, http, api_key=KEY),
    "gemini": lambda http: google(http, version="v1beta", api_key=KEY),
    "azure-dated": lambda http: strict(
        openai.AzureOpenAI,
        http,
        azure_endpoint="https://RESOURCE.openai.azure.com",
        api_version="2024-10-21",
        api_key=KEY,
    ),
    "foundry": lambda http: strict(
        anthropic.AnthropicFoundry, http, resource="RESOURCE", azure_ad_token_provider=lambda: KEY
    ),
    "bedrock-claude": lambda http: strict(
        anthropic.AnthropicBedrockMantle, http, aws_region=REGION, api_key=KEY
    ),
    "bedrock-openai": lambda http: strict(
        openai.OpenAI, http, provider=bedrock(endpoint="runtime", region=REGION, api_key=KEY)
    ),
    "claude-aws": lambda http: strict(
        anthropic.AnthropicAWS, http, aws_region=REGION, api_key=KEY, workspace_id="WORKSPACE"
    ),
    "vertex-claude": lambda http: strict(
        anthropic.AnthropicVertex, http, project_id="PROJECT", region="global", access_token=KEY
    ),
    "vertex-gemini": lambda http: google(
        http,
        vertexai=True,
        project="PROJECT",
        location="global",
        credentials=Credentials(token=KEY),
        version="v1",
    ),
    "mistral": lambda http: Mistral(api_key=KEY, client=http),
}
