"""A headless Chromium, driven through the pipe of its DevTools protocol."""

import base64
import contextlib
import json
import os
import socket
from pathlib import Path

from tests.support import processes
from tests.support.programs import need

_FLAGS = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
_FLAGS += " disable-sync remote-debugging-pipe"


class Browser:
    def __init__(self, pipe):
        self._pipe, self._unread, self._session = pipe, b"", {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")

    def call(self, method, **params):
        self._pipe.sendall(json.dumps({"id": 1, "method": method, "params": params, **self._session}).encode() + b"\0")
        while "id" not in (message := self._next()):
            pass
        assert "result" in message, message
        return message["result"]

    def open(self, path, width=1280, height=800, scheme="light"):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self.events.clear()
        self.call("Page.navigate", url=Path(path).as_uri())
        while not self.seen("Page.loadEventFired"):
            self._next()
        return self

    def seen(self, *methods):
        return [event["params"] for event in self.events if event["method"] in methods]

    def value(self, expression):
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        return self.value(f"[...document.querySelectorAll({selector!r})].map(each => each.textContent)")

    def box(self, selector):
        return self.value(f"document.querySelector({selector!r}).getBoundingClientRect().toJSON()")

    def press(self, *keys):
        for key in keys:
            code = {"Tab": {"windowsVirtualKeyCode": 9}, "Enter": {"windowsVirtualKeyCode": 13, "text": "\r"}}
            for kind in "keyDown", "keyUp":
                self.call("Input.dispatchKeyEvent", type=kind, key=key, **code.get(key, {}))

    def click(self, selector):
        box = self.box(selector)
        middle = {"x": box["x"] + box["width"] / 2, "y": box["y"] + box["height"] / 2}
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **middle)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def _next(self):
        while b"\0" not in self._unread:
            more = self._pipe.recv(1 << 20)
            assert more, "the browser has ended"
            self._unread += more
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message


@contextlib.contextmanager
def chromium(folder):
    flags = [*_FLAGS.split(), f"user-data-dir={folder}/profile", *(["no-sandbox"] if os.geteuid() == 0 else [])]
    ours, theirs = socket.socketpair()
    # It reads from descriptor 3 and writes to 4.
    shell = [need("bash"), "-c", f'exec "$@" 3<&{theirs.fileno()} 4>&3', "-"]
    command = [*shell, need("chromium"), *(f"--{flag}" for flag in flags)]
    with ours, theirs, processes.running(command, Path(folder, "log"), pass_fds=[theirs.fileno()]):
        theirs.close()
        yield Browser(ours)
