"""`python -m tests.support.model_server.server FOLDER AGENT` prints its port, then follows FOLDER/rules.json.

Each request for a task is appended to FOLDER/requests.jsonl.
"""

import collections
import contextlib
import fnmatch
import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from tests.support.model_server.protocols import ROUTES
from tests.support.model_server.script import Move, next_move

HEADING = re.compile(r"# Task (\S+) \([^)]*\)\\n\\nWork in `(.+?)`")
ANSWER_TOOLS = ("StructuredOutput", "final_result")
WINDOW_FULL = {"status": 400, "body": {"code": "context_length_exceeded", "message": "Too many tokens."}}


def answer_tool(request):
    for tool in request.get("tools", []):
        for each in tool.get("functionDeclarations") or [tool.get("function", tool)]:
            if each.get("name") in ANSWER_TOOLS:
                return each["name"], each.get("input_schema") or each.get("parameters") or {}
    return None


class Handler(BaseHTTPRequestHandler):
    folder: Path
    agent: str
    errors_sent = collections.Counter()
    log_lock = threading.Lock()

    def log_message(self, *args):
        pass

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        route = next((route for end, route in ROUTES.items() if self.path.split("?")[0].endswith(end)), None)
        with contextlib.suppress(ConnectionError):
            if route:
                self.reply(json.loads(raw), len(raw), *route)
            else:
                self.send_error(404)

    def reply(self, request, size, protocol, conversation_key, result_marker):
        conversation = json.dumps(request[conversation_key], ensure_ascii=False)
        headings = list(HEADING.finditer(conversation))
        if not headings:  # an errand of the CLI's own, such as a title
            return self.send_move(request, protocol(Move(text="ok"), request))
        (task, folder), step = headings[-1].groups(), conversation[headings[-1].end() :].count(result_marker)
        with self.log_lock, (self.folder / "requests.jsonl").open("a") as log:
            entry = {"id": task, "step": step, "path": self.path, "at": time.time(), "body": request}
            log.write(json.dumps(entry) + "\n")
        rules = json.loads((self.folder / "rules.json").read_text())
        rule = next((rule for rule in rules if fnmatch.fnmatchcase(task, rule["id"])), None)
        if error := self.error_for(task, rule, step, size):
            body = {"type": "api_error", "code": error["status"], "message": "Scripted."} | error.get(
                "body", {}
            )
            return self.send_json(error["status"], {"type": "error", "error": body}, error.get("headers", {}))
        if "stream" in rule:
            self.start(200, {"Content-Type": "text/event-stream"})
            return self.wfile.write(rule["stream"].encode())
        time.sleep(rule.get("sleep", 0) if step == 0 else 0)
        move = next_move(self.agent, rule, folder, step, answer_tool(request))
        move.input_tokens = rule.get("input_tokens")
        if "summary" in rule and not request.get("tools"):
            move = Move(text=rule["summary"])
        return self.send_move(request, protocol(move, request), stall=rule.get("stall"))

    def error_for(self, task, rule, step, size):
        if rule is None:
            return {"status": 400, "body": {"message": f"no rule matches task {task}"}}
        if size > rule.get("max_request_bytes", size):
            return WINDOW_FULL
        error = rule.get("error")
        if not error or step < error.get("after", 0):
            return None
        self.errors_sent[task] += 1
        return error if self.errors_sent[task] <= error.get("times", sys.maxsize) else None

    def send_json(self, status, body, headers):
        content = json.dumps(body).encode()
        self.start(status, {"Content-Type": "application/json", "Content-Length": len(content), **headers})
        self.wfile.write(content)

    def send_move(self, request, forms, stall=False):
        whole, events = forms
        streamed = request.get("stream") or "alt=sse" in self.path
        if streamed:
            self.start(200, {"Content-Type": "text/event-stream"})
            for event in events[:1] if stall else events:
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if stall:
            self.rfile.read()  # until the client hangs up
        elif not streamed:
            self.send_json(200, whole, {})

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


if __name__ == "__main__":
    Handler.folder, Handler.agent = Path(sys.argv[1]), sys.argv[2]
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
