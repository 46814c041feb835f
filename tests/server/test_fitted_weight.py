import json

import pytest
from mcp import Client

from heartfuse.eval.fitted_weight import model_identity
from heartfuse.eval.runs.folder import FORMAT, MANIFEST, SUMMARY
from heartfuse.server.stdio import serve_command
from heartfuse.tools import fuse_judgement
from support import PATIENT


@pytest.mark.anyio
async def test_a_runs_weight_is_the_one_that_the_server_fuses_with(bundle, tmp_path):
    identity = model_identity(bundle.schema, bundle.card.provenance.recipe, bundle.card.provenance.data_sha256)
    (tmp_path / MANIFEST).write_text(json.dumps({"heartfuse_run_format": FORMAT, "model_sha256": identity}))
    (tmp_path / SUMMARY).write_text(json.dumps({"weight": {"fitted": 0.2}}))
    async with Client(serve_command("--run", str(tmp_path))) as client:
        result = await client.call_tool("fuse_judgement", PATIENT | {"llm_probability": 0.9})
    assert result.structured_content == fuse_judgement(bundle, PATIENT, 0.9, llm_weight=0.2).model_dump()
