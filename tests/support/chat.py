"""Shows the risk card in Chromium, through the official host bridge, against a real server process.

Run as `PYTHONPATH=tests python -m support.chat docs/risk-card.png`, it takes the README's picture.
"""

import io
import json
import shutil
import sys
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from anyio.from_thread import start_blocking_portal
from mcp import Client

from heartfuse.server.stdio import serve_command
from heartfuse.tools import load_bundle

from . import need_module, skip_unless
from .node import run_node_tool

FULL_HOST = {"serverTools": {}, "updateModelContext": {"text": {}}}


class Chat:
    def __init__(self, browser, portal, client, scale):
        self._portal, self._client = portal, client
        self._pages = {}
        self.page = browser.new_page(device_scale_factor=scale)
        self.page.set_default_timeout(20_000)
        self.problems = []
        self.page.on("pageerror", lambda error: self.problems.append(str(error)))
        self.page.on("console", lambda message: message.type == "error" and self.problems.append(message.text))
        self.page.on("request", lambda request: self.problems.append(request.url))
        self.page.expose_function("callServer", lambda tool, arguments: self.call(tool, json.loads(arguments)))
        self.page.add_script_tag(content=_host_script())

    def call(self, tool, arguments):
        result = self._portal.call(self._client.call_tool, tool, arguments)
        return result.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def answer(self, tool, arguments):
        return self.call(tool, arguments)["structuredContent"]

    def show(self, tool, arguments, width=720, capabilities=FULL_HOST, ready=None, fault=None, **context):
        """Do as a client does when its model calls a tool. Returns the card's frame, once `ready` is in it."""
        self.page.set_viewport_size({"width": width, "height": 1400})
        self.page.evaluate("all => openCard(...all)", [self._page_of(tool), capabilities, context])
        self.page.evaluate("fault => window.fault = fault", fault)
        self.page.evaluate("given => bridge.sendToolInput({arguments: given})", arguments)
        result = self.call(tool, arguments)
        self.page.evaluate("result => bridge.sendToolResult(result)", result)
        card = self.page.query_selector("iframe").content_frame()
        if result.get("isError"):
            card.wait_for_selector("#notice.error")
        else:
            card.wait_for_selector(ready or ("#edit" if capabilities else "#headline"))
        return card

    def _page_of(self, tool):
        if tool not in self._pages:
            listed = next(each for each in self._portal.call(self._client.list_tools).tools if each.name == tool)
            [self._pages[tool]] = self._portal.call(
                self._client.read_resource, listed.meta["ui"]["resourceUri"]
            ).contents
        return self._pages[tool].text

    def picture(self):
        frame = self.page.query_selector("iframe")
        frame.content_frame().wait_for_function("() => Math.abs(innerHeight - document.body.offsetHeight) <= 1")
        return frame.screenshot()


@contextmanager
def chromium(scale=1):
    need_module("playwright", "dev")
    skip_unless(shutil.which("chromium"), "needs chromium on PATH")
    _host_script()
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        sharp_text = [f"--force-device-scale-factor={scale}", "--disable-lcd-text"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=sharp_text)


@contextmanager
def open_chat(browser, *serve_options, scale=1):
    command = serve_command(*map(str, serve_options))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(command)) as client:
        chat = Chat(browser, portal, client, scale)
        yield chat
        chat.page.close()


@cache
def _host_script():
    source = Path(__file__).with_name("chat_host.js").read_text()
    built = run_node_tool("esbuild", "--bundle", "--minify", input=source)
    assert built.returncode == 0, built.stderr
    return built.stdout


def save_example_picture(chat, path):
    from PIL import Image

    example = load_bundle().schema.example
    styles = {"variables": {"--font-sans": "Arial, sans-serif"}}
    judgement = {"llm_probability": example.judgement, "llm_probability_from_fields": example.judgement_from_fields}
    judgement["other_findings"] = list(example.other_findings)
    chat.show("fuse_judgement", example.patient | judgement, theme="light", styles=styles)
    picture = Image.open(io.BytesIO(chat.picture())).convert("RGB")
    picture.quantize(128, Image.Quantize.MEDIANCUT, dither=Image.Dither.NONE).save(path, optimize=True)


if __name__ == "__main__":
    with chromium(scale=2) as browser, open_chat(browser, scale=2) as chat:
        save_example_picture(chat, sys.argv[1])
