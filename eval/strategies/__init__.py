"""Ways of asking language models about a patient, and of combining their answers. One file holds one strategy."""

from collections.abc import Callable

from .agent import NOT_FUSED, AgentStrategy, is_agent, judge_session
from .answers import Answers, Judgement, JudgementTable
from .few_shot import FewShot
from .meta import Meta
from .panel import Panel
from .paper_fusion import PaperFusion
from .protocol import Asker, Judges, Prompt, Prompting, Replies, Strategy
from .session import FINAL_TOOL, AgentStep, Fault, Session
from .zero_shot import ZeroShot

BUILT_IN: dict[str, Callable[[], Strategy]] = {
    kind.name: kind for kind in (ZeroShot, FewShot, Panel, PaperFusion, Meta, AgentStrategy)
}


__all__ = [
    "BUILT_IN",
    "FINAL_TOOL",
    "NOT_FUSED",
    "AgentStep",
    "AgentStrategy",
    "Answers",
    "Asker",
    "Fault",
    "FewShot",
    "Judgement",
    "JudgementTable",
    "Judges",
    "Meta",
    "Panel",
    "PaperFusion",
    "Prompt",
    "Prompting",
    "Replies",
    "Session",
    "Strategy",
    "ZeroShot",
    "is_agent",
    "judge_session",
]
