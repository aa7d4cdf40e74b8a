"""zenrig mcp"""

import asyncio

from ...core.runtime.home import RunFolder
from ..mcp.server import serve
from ..terminal import StackName


def mcp(*, name: StackName = None) -> None:
    """Serve the robot's skills to an MCP client, over standard input and output.

    The client starts this command. The robot may be started before or after it, with `zenrig up`.
    """
    asyncio.run(serve(name if name is None else RunFolder(name).name))
