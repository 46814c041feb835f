"""A client's configuration file. It belongs to the user and may hold keys, so nothing else in it changes."""

import itertools
import json
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...models.errors import InputError
from ...models.files import replacing

JsonObject = dict[str, Any]

MAX_CONFIG_BYTES = 200_000_000


@dataclass(frozen=True)
class ConfigFile:
    path: Path
    section: str
    """The key under which the servers are listed."""

    def read(self) -> JsonObject:
        if not self.path.exists():
            return {self.section: {}}
        if not self.path.is_file() or self.path.stat().st_size > MAX_CONFIG_BYTES:
            raise InputError(f"{self.path} is not a configuration file. Give --config the client's JSON file.")
        try:
            settings = json.loads(self.path.read_bytes(), object_pairs_hook=_without_repeats)
        except json.JSONDecodeError as error:
            if not error.doc.strip():
                return {self.section: {}}
            cause = "has a comment" if error.doc.startswith(("//", "/*"), error.pos) else "is not plain JSON"
            raise self._refusal(f"line {error.lineno}, column {error.colno} {cause}") from None
        except UnicodeError:
            raise self._refusal("it is not UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise self._refusal(str(error)) from None
        if not isinstance(settings, dict) or not isinstance(settings.setdefault(self.section, {}), dict):
            raise self._refusal(f'it must have the form {{"{self.section}": {{...}}}}')
        return settings

    def write(self, settings: JsonObject) -> Path | None:
        """Replace the file whole, and return the backup of the old one if there was one."""
        text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
        with replacing(self.path) as draft:
            draft.touch(0o600)
            draft.write_bytes(text.encode(errors="backslashreplace"))  # half an emoji goes back as its JSON escape
            return self._back_up() if self.path.exists() else None

    def _back_up(self) -> Path:
        names = (self.path.with_name(f"{self.path.name}.{number}.bak") for number in itertools.count(1))
        backup = next(name for name in names if not name.exists())
        with replacing(backup) as draft:
            shutil.copy(self.path, draft)
        return backup

    def _refusal(self, cause: str) -> InputError:
        return InputError(
            f"{self.path} was left alone: {cause}. Correct it, or run this again with --print and paste the entry in."
        )


def _without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    """Writing the file back would drop all but the last of a repeated key."""
    if len(unique := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} appears twice in one object")
    return unique
