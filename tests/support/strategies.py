"""The options that choose each strategy, with as many models as it takes."""

STRATEGIES = {"zero-shot": 1, "few-shot": 1, "panel": 2, "paper-fusion": 2, "meta": 2, "agent": 1}


def llms(strategy):
    return "--strategy", strategy, *(word for name in "ab"[: STRATEGIES[strategy]] for word in ("--llm", name))
