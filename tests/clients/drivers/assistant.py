"""The official MCP SDK's client, over HTTP and through `vlake mcp`."""

import json
import os
import ssl
from contextlib import asynccontextmanager

import httpx2
import mcp
from anyio.from_thread import start_blocking_portal
from mcp.client.streamable_http import streamable_http_client

from drivers import Client, Failure, rest
from gateway import PATIENCE


class Assistant(Client):
    protocol = "mcp"

    def __init__(self, user, mode="auto"):
        """The mode `legacy` begins with `initialize`, as assistants with an older SDK do."""
        super().__init__()
        self._portal = self.enter_context(start_blocking_portal())
        client = mcp.Client(self._server(user), mode=mode, read_timeout_seconds=2 * PATIENCE)
        try:
            self._client = self.enter_context(self._portal.wrap_async_context_manager(client))
        except Exception as error:
            self.close()
            raise Failure(repr(error)) from error

    def __exit__(self, *_):
        # The SDK would wrap a test's own failure in a group of exceptions.
        return super().__exit__(None, None, None)

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def call(self, tool, **arguments):
        """A tool's failure has the code `tool`, and the protocol's has its number."""
        try:
            result = self._portal.call(self._client.call_tool, tool, arguments)
        except mcp.MCPError as error:
            raise Failure(error.message, error.code) from None
        [content] = result.content
        if result.is_error:
            raise Failure(content.text, "tool")
        assert json.loads(content.text) == result.structured_content
        return result.structured_content

    def query(self, sql, params=()):
        return rest.answer(self.call("query", max_rows=1000, **rest.request(sql, params)))


class OverHttp(Assistant):
    @asynccontextmanager
    async def _server(self, user):
        async with (
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {user.token}"},
                verify=ssl.create_default_context(cafile=user.ca) if user.ca else False,
                timeout=2 * PATIENCE,
            ) as http,
            streamable_http_client(f"{user.url}/mcp", http_client=http) as streams,
        ):
            yield streams


class OverStdio(Assistant):
    def _server(self, user):
        env = user.env | {"HOME": "/nonexistent"}
        return mcp.StdioServerParameters(command=os.environ["VLAKE_BIN"], args=["mcp"], env=env)
