"""An OpenAI-style server on loopback that runs the planted script, and misbehaves on request."""

import json
import random
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from anchorscope.engine.endpoints.config import Endpoint
from tests.models import planted_anchor, tiny_tokenizer

KEY = "sk-never-to-be-shown"
FAULTS = {
    "429": (429, {"error": {"message": f"Slow down, {KEY}"}}),
    "503": (503, {"error": {"message": "Loading model"}}),
    "error in 200": (200, {"error": {"code": 502, "message": "Upstream failed"}}),
    "abort": (200, {"choices": [{"text": " So \\boxed{666}.", "finish_reason": "abort"}]}),
    "no choices": (200, {"choices": []}),
    "not json": (200, None),
    "dropped": None,
    "402": (402, {"error": {"message": "No credit"}}),
    "402 in 200": (200, {"error": {"code": 402, "message": "No credit"}}),
    "401": (401, {"error": {"message": f"Wrong key {KEY[:12]}***"}}),
    "400": (400, {"error": {"message": f"Bad request with {KEY}"}}),
}


class ScriptedEndpoint(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.tokenizer, self.quirks, self.requests, self.times = tiny_tokenizer(), set(), [], []
        self.fault = lambda number: None  # By the number of a request that is not a probe.
        self.judge = lambda message: "Yes." if "guess" in message else "No."
        self.retry_after, self.seconds, self.active, self.most_active = "0", 0, 0, 0
        self.lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def settings(self, **changes):
        return {"lab": Endpoint(url=f"http://127.0.0.1:{self.server_port}/v1", api_key=KEY, **changes)}

    def answer(self, body):
        prompt = body["messages"][0]["content"] if "messages" in body else body["prompt"]
        if isinstance(prompt, list):
            if "text only" in self.quirks:
                return 400, {"error": "prompt must be a string"}
            prompt = self.tokenizer.decode(prompt)
        if not any(words in prompt for words in ("Count from", "Invent", "Reply with the word")):
            with self.lock:
                self.requests.append(body | {"text": prompt})
                self.times.append(time.monotonic())
                fault = self.fault(len(self.requests))
            time.sleep(self.seconds)
            if fault:
                return FAULTS[fault]
        if "messages" in body:
            return 200, {"choices": [{"message": {"content": self.judge(prompt)}, "finish_reason": "stop"}]}
        if body["n"] > 4 and "four slots" in self.quirks:
            return 400, {"error": {"message": "n is over the number of slots"}}
        count = 1 if "ignores n" in self.quirks else body["n"]
        tokens = len(self.tokenizer.encode(prompt)) + 20 * ("wraps" in self.quirks)
        return 200, {
            "choices": [self._choice(prompt, body, place) for place in range(count)],
            "usage": {"prompt_tokens": tokens},
        }

    def _choice(self, prompt, body, place):
        seed = 0 if "equal" in self.quirks else body["seed"] + place * ("equal within" not in self.quirks)
        if "Count from" in prompt:
            text = "Sure! 1, 2" if "starts again" in self.quirks else " 19,"
        elif "Invent" in prompt:
            text = f" word {seed}"
        else:
            response = prompt.partition("assistant:\n")[2]
            text = "4}" if response.endswith("boxed{") else planted_anchor(response, random.Random(seed))
        if (
            "caps" in self.quirks
            and "Count" not in prompt
            and (first := text.partition(".")[0] + ".") != text != "4}"
            and text
        ):
            return {"text": first, "finish_reason": "length"}
        return {"text": text, "finish_reason": "stop"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        assert self.headers["authorization"] == f"Bearer {KEY}"
        with self.server.lock:
            self.server.active += 1
            self.server.most_active = max(self.server.most_active, self.server.active)
        answer = self.server.answer(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        with self.server.lock:
            self.server.active -= 1
        if answer:
            content = json.dumps(answer[1]).encode() if answer[1] else b"<html>"
            self.send_response(answer[0])
            self.send_header("content-length", str(len(content)))
            self.send_header("retry-after", self.server.retry_after)
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *_):
        pass
