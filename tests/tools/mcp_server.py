"""A server written with the official SDK: mcp_server.py [PORT]"""

import os
import sys

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("test", log_level="CRITICAL")


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def forecast(city: str, days: int = 1) -> str:
    """The weather for a city."""
    return f"Sunny in {city}; from {os.environ.get('SOURCE')}\n" * days


@server.tool()
def crash() -> str:
    """End the server."""
    os._exit(1)


for number in range(200):
    server.tool(f"filler_{number}", description=f"Does routine job number {number}.")(lambda value=0: value)

server.run("streamable-http", port=int(sys.argv[1])) if sys.argv[1:] else server.run()
