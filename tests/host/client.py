"""Speaks to `serve` as the plugin does."""

import itertools
import json
import re
import subprocess

from tests.support import COMMAND, write


class Client:
    """One server, and one session in it. `told` collects the texts of the server's notifications.

    `notices` has those about rescues, and `heard` every line that the server has sent.
    """

    def __init__(self, folder, config=None, command=COMMAND, **hello):
        self.process = subprocess.Popen([*command, "serve"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.session, self.folder = {"id": "s1", "cwd": str(folder)}, folder
        self.told, self.turns, self._ids = [], 0, itertools.count(1)
        self.notices, self.heard, self._was_killed = [], [], False
        self.hello = self.call("hello", config=config, **hello)["result"]

    def raw(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()
        while "method" in (message := self._read()):
            (self.notices if message["method"] == "rescue" else self.told).append(message["params"].get("text"))
        return message

    def _read(self):
        self.heard.append(self.process.stdout.readline())
        return json.loads(self.heard[-1])

    def call(self, method, **params):
        return self.raw(json.dumps({"id": next(self._ids), "method": method, "params": params}).encode())

    def event(self, method, **params):
        return self.call(method, session=self.session, **params)

    def begin(self):
        self.turns += 1
        self.event("turn.start", turn=self.turns, seq=self.turns)

    def start_step(self):
        self.event("tool.start", call={"id": "c", "name": "bash"})

    def end_step(self):
        self.event("tool.end", call={"id": "c", "name": "bash"})

    def step(self, files):
        self.start_step()
        write(self.folder, files)
        self.end_step()

    def run(self, command):
        self.start_step()
        subprocess.run(command, shell=True, cwd=self.folder, check=True, capture_output=True)
        self.end_step()

    def turn(self, files):
        self.begin()
        self.step(files)
        self.event("turn.end")

    def kill(self):
        self.process.kill()
        self.process.communicate()
        self._was_killed = True

    def leave(self):
        """Close the server's input, as a host does when it exits or disposes the plugin."""
        if not self.process.stdin.closed:
            self.process.communicate(timeout=20)
        assert self.process.returncode == 0 or self._was_killed

    def http(self, route, body=None, **query):
        reply = self.call("http", route=route, query=query, body=body if isinstance(body, str) else json.dumps(body))
        return reply["result"]["status"], json.loads(reply["result"]["body"])

    def listed_turns(self):
        status, reply = self.http("turns", sessionId="s1")
        assert status == 200, reply
        return reply["turns"]

    def plan(self, turn, **more):
        return self.http("plan", {"sessionId": "s1", "turn": turn, **more})[1]

    def tool(self, mode=None, **arguments):
        reply = self.event("model.tool", arguments=arguments, mode=mode)
        return reply.get("result") or reply["error"]["message"]

    def preview(self, turn, **more):
        """The tool's plan id, and all that it said."""
        text = self.tool(action="preview", turn=turn, **more)["text"]
        return re.search(r'"planId": "(.+?)"', text)[1], text

    def approve(self, plan):
        assert self.tool(action="restore", planId=plan)["plan"] == plan
        return self.event("model.approval", plan=plan, outcome="allowed-once")["result"]["text"]
