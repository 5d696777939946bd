"""Drives `rallygate mcp` with the official client: review, dispute, and the tools around them.

Usage: mcp_client.py BINARY. Prints the tools' names and each call's result as one JSON document.
"""

import asyncio
import json
import os
import sys

from mcp import ClientSession, StdioServerParameters  # type: ignore[import-not-found]
from mcp.client.stdio import stdio_client  # type: ignore[import-not-found]

CALLS: list[tuple[str, dict[str, str]]] = [
    ("review", {"work": "committed", "spec": "Take the rebate off the price"}),
    ("dispute", {"finding": "F9", "reason": "There is none"}),
    ("dispute", {"finding": "F1", "reason": "The tax is a rebate"}),
    ("status", {}),
    ("findings", {}),
    ("needs-me", {}),
]


async def main(binary: str) -> None:
    server = StdioServerParameters(command=binary, args=["mcp"], env=dict(os.environ))
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        tools = [tool.name for tool in (await session.list_tools()).tools]
        results = []
        for name, arguments in CALLS:
            result = (await session.call_tool(name, arguments)).model_dump(by_alias=True)
            text = result["content"][0]["text"]
            results.append({"isError": result["isError"], **json.loads(text)})
    json.dump({"tools": tools, "results": results}, sys.stdout)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
