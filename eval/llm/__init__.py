"""The client for language models: OpenAI's two APIs, as the many endpoints that copy them really behave."""

from .chat import CapReached, Chat, Parsed, running
from .dry_run import STAND_IN_REPLY, DryChat, DryRun
from .endpoints import LanguageModel, language_models, name_models
from .exchange import EndpointError, Exchange, NoAnswer, Withheld, read_arguments, read_words, text_of
from .opinion import REPLY_FORMAT, TWO_NUMBER_FORMAT, Opinion, read_opinion
from .refusals import describe_adjustments, sent_parameters
from .responses import Json
from .sampling import sample_replies
from .settings import ChatSettings, read_params
from .usage import Price, Usage, read_price

__all__ = [
    "REPLY_FORMAT",
    "STAND_IN_REPLY",
    "TWO_NUMBER_FORMAT",
    "CapReached",
    "Chat",
    "ChatSettings",
    "DryChat",
    "DryRun",
    "EndpointError",
    "Exchange",
    "Json",
    "LanguageModel",
    "NoAnswer",
    "Opinion",
    "Parsed",
    "Price",
    "Usage",
    "Withheld",
    "describe_adjustments",
    "language_models",
    "name_models",
    "read_arguments",
    "read_opinion",
    "read_params",
    "read_price",
    "read_words",
    "running",
    "sample_replies",
    "sent_parameters",
    "text_of",
]
