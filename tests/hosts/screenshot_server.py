"""An MCP server on stdio whose one tool, `screenshot`, returns the PNG named on the command line."""

import base64
import json
import sys
from pathlib import Path


def result(request):
    if request["method"] == "initialize":
        return {
            "protocolVersion": request["params"]["protocolVersion"],
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "shot", "version": "1"},
        }
    if request["method"] == "tools/list":
        schema = {"type": "object", "properties": {}}
        tool = {"name": "screenshot", "description": "Take a screenshot.", "inputSchema": schema}
        return {"tools": [{**tool, "annotations": {"readOnlyHint": True}}]}
    if request["method"] == "tools/call":
        data = base64.b64encode(Path(sys.argv[1]).read_bytes()).decode()
        image = {"type": "image", "data": data, "mimeType": "image/png"}
        return {"content": [{"type": "text", "text": "Screenshot taken."}, image]}
    return {}


if __name__ == "__main__":
    for line in sys.stdin:
        request = json.loads(line)
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result(request)}), flush=True)
