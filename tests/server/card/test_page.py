import json
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcp import Client

from heartfuse.prompts.rendering import Templates
from heartfuse.server.app import build_server
from heartfuse.server.card.page import RISK_CARD, render_page
from heartfuse.server.toolbox import Toolbox
from support import PATIENT

MARKUP = st.lists(st.sampled_from(["</script>", "<!--", "<script>", "{{ 1 }}", '"', "&amp;", "\u2028", "é"])).map(
    "".join
)


@pytest.mark.anyio
async def test_two_tools_point_at_one_page_and_a_client_without_apps_loses_nothing(bundle):
    toolbox = Toolbox(bundle)
    async with Client(build_server(toolbox, Templates())) as client:
        assert "io.modelcontextprotocol/ui" in client.server_capabilities.extensions
        cards = {tool.name: tool.meta["ui"] for tool in (await client.list_tools()).tools if tool.meta}
        [page] = (await client.read_resource(RISK_CARD.uri)).contents
        result = await client.call_tool("score_patient", PATIENT)
    assert cards == {name: {"resourceUri": RISK_CARD.uri} for name in ("score_patient", "fuse_judgement")}
    assert page.mime_type == "text/html;profile=mcp-app"
    assert not re.search(r"https?:|\b(src|href)=|url\(|innerHTML", page.text)
    assert result.content == toolbox.call("score_patient", PATIENT).content


@settings(max_examples=25)
@given(MARKUP.filter(bool))
def test_a_schemas_text_cannot_leave_its_place_in_the_page(bundle, text):
    first, *others = bundle.schema.fields
    changes = {
        "fields": (first.model_copy(update={"label": text}), *others),
        "outcome": bundle.schema.outcome.model_copy(update={"label": text}),
    }
    page = render_page(replace(bundle, schema=bundle.schema.model_copy(update=changes)))
    assert (page.count("<script"), page.count("</script"), page.count("<!--")) == (2, 2, 0)
    assert json.loads(re.search(r'application/json">(.*?)</script>', page)[1])["fields"][0]["title"] == text
