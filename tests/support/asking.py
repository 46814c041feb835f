"""One question to a scripted endpoint, through the real client."""

import anyio

from heartfuse.eval.llm import REPLY_FORMAT, Chat, ChatSettings, language_models, read_opinion

from .endpoint import in_turn, says

QUESTION = {"messages": [{"role": "user", "content": "?"}], "response_format": REPLY_FORMAT}
KEY = "sk-test-0123456789"


def ask(url, body=QUESTION, repeat=0, log=None, model="m", headers=None, **settings):
    async def once():
        async with Chat(ChatSettings(**settings)) as chat:
            [asked] = language_models([model], [url], headers)
            return await chat.ask(asked, body, read_opinion, [] if log is None else log, repeat)

    return anyio.run(once).probability


def then_answers(*replies):
    return in_turn(*replies, then=lambda request: says(0.7))
