"""The base of every record that is stored as JSON."""

from pydantic import BaseModel, ConfigDict, ValidationError


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def describe_invalid(error: ValidationError) -> str:
    """One line that says where a record is wrong."""
    problems = (
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for problem in error.errors()[:5]
    )
    return "; ".join(problems)
