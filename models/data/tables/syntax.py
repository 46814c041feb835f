"""Parses the SQL of `map=` and `where=` into a tree. It knows only what computes a value from one row's cells."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ...errors import InputError

MAX_CHARACTERS = 4_000
MAX_STEPS = 2_000
MAX_DEPTH = 100
QUOTING = "Write text in 'single' quotes, and a header with spaces in \"double\" ones"
COMPARISONS = ("=", "<>", "<", "<=", ">", ">=")

_NUMBER = r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_TOKEN = re.compile(rf"""{_NUMBER}(?!\w)|'(?:[^']|'')*'|"[^"]*"|`[^`]*`|\w+|[<>!=]=|<>|\|\||::|--|\S""")
_SYNONYMS = {"==": "=", "!=": "<>", "ILIKE": "LIKE", "IFNULL": "COALESCE"}
_LEVELS = [
    ("OR",),
    ("AND",),
    ("NOT",),
    (*COMPARISONS, "IS", "NOT", "IN", "BETWEEN", "LIKE"),
    ("+", "-", "||"),
    ("*", "/", "%"),
]
"""Operators, from those that bind least to those that bind most."""
_NEGATION, _COMPARISON = 2, 3


@dataclass(eq=False)
class Node:
    name: str
    """`column`, or a constant: `number`, `text` or `truth`; or in capitals, an operator or a function."""
    arguments: tuple["Node", ...] = ()
    text: str = ""
    """A column's name, a constant as it was written, or the type of a cast."""
    steps: int = field(init=False)
    depth: int = field(init=False)

    def __post_init__(self) -> None:
        self.steps = 1 + sum(argument.steps for argument in self.arguments)
        self.depth = 1 + max((argument.depth for argument in self.arguments), default=0)
        if self.steps > MAX_STEPS or self.depth > MAX_DEPTH:
            raise InputError(f"it has too many terms. Keep it to {MAX_DEPTH}")

    def find(self, *names: str) -> list["Node"]:
        """The nodes of this tree that have one of the names."""
        inner = [node for argument in self.arguments for node in argument.find(*names)]
        return [self, *inner] if self.name in names else inner


_NULL = Node("NULL")


def parse(text: str) -> Node:
    """IN, BETWEEN, NULLIF, COALESCE and IF come out as the comparisons and the CASE that they are short for."""
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"it is over {MAX_CHARACTERS:,} characters long")
    parser = _Parser(text)
    try:
        tree = parser.expression()
    except RecursionError:
        raise InputError("its brackets are nested too deeply") from None
    parser.expect("")
    return tree


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(text))]

    def expression(self, level: int = 0) -> Node:
        if level == len(_LEVELS):
            return self._term()
        if level == _NEGATION:
            return Node("NOT", (self.expression(level),)) if self._take("NOT") else self.expression(level + 1)
        left = self.expression(level + 1)
        while operator := self._take(*_LEVELS[level]):
            if level == _COMPARISON:
                left = self._comparison(left, operator)
                if self._next() in COMPARISONS:  # SQL would compare the first answer, 0 or 1, with the last value
                    raise InputError("comparisons cannot be chained. Join them, as in age >= 40 AND age < 65")
            else:
                left = Node(operator, (left, self.expression(level + 1)))
        return left

    def expect(self, *words: str) -> str:
        word = self._take(*words)
        if word is None:
            raise self._surprise(" or ".join(words) or "an operator")
        return word

    def _next(self) -> str:
        word = self._tokens[-1].upper()
        return _SYNONYMS.get(word, word)

    def _take(self, *words: str) -> str | None:
        """The next token, if it is one of these."""
        word = self._next()
        if word not in words:
            return None
        self._tokens.pop()
        return word

    def _surprise(self, wanted: str) -> InputError:
        found = repr(self._tokens[-1][:60]) if self._tokens[-1] else "its end"
        return InputError(f"it needs {wanted} before {found}. {QUOTING}")

    def _comparison(self, left: Node, operator: str) -> Node:
        def operand() -> Node:
            return self.expression(_COMPARISON + 1)

        if operator == "NOT":
            return Node("NOT", (self._comparison(left, self.expect("IN", "BETWEEN", "LIKE")),))
        if operator == "IS":
            is_negated = self._take("NOT")
            word = self.expect("NULL", "TRUE", "FALSE")
            test = Node("IS NULL", (left,))
            if word != "NULL":
                test = Node("AND", (Node("NOT", (test,)), Node("=", (left, Node("truth", text=word.lower())))))
            return Node("NOT", (test,)) if is_negated else test
        if operator == "IN":
            self.expect("(")
            return Node("OR", self._list(lambda: Node("=", (left, operand()))))
        if operator == "BETWEEN":
            low = operand()
            self.expect("AND")
            return Node("AND", (Node(">=", (left, low)), Node("<=", (left, operand()))))
        return Node(operator, (left, operand()))

    def _term(self) -> Node:
        if sign := self._take("-", "+"):
            term = self._term()
            is_constant = term.name == "number" and term.text[0] not in "+-"
            return (
                Node("number", text=sign + term.text) if is_constant else Node(sign, (Node("number", text="0"), term))
            )
        term = self._atom()
        while self._take("::"):
            term = Node("CAST", (term,), self._word())
        return term

    def _atom(self) -> Node:
        if self._take("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if constant := self._take("NULL", "TRUE", "FALSE"):
            return _NULL if constant == "NULL" else Node("truth", text=constant.lower())
        if self._take("CASE"):
            return self._case()
        token = self._tokens[-1]
        if re.fullmatch(_NUMBER, token):
            return Node("number", text=self._tokens.pop())
        if len(token) > 1 and token[0] in "'\"`":
            inside = self._tokens.pop()[1:-1]
            return Node("text", text=inside.replace("''", "'")) if token[0] == "'" else Node("column", text=inside)
        word = self._word()
        if self._take("("):
            return self._call(word)
        if word == "DATE" and self._tokens[-1].startswith("'"):
            return Node("DATE", (self._atom(),))
        return Node("column", text=token)

    def _word(self) -> str:
        word = self._next()
        if not re.fullmatch(r"\w+", self._tokens[-1]) or any(word in level for level in _LEVELS):
            raise self._surprise("a value")
        self._tokens.pop()
        return word

    def _case(self) -> Node:
        """Its arguments are each condition with its result, and then the result of ELSE."""
        subject = None if self._next() == "WHEN" else self.expression()
        parts: list[Node] = []
        word = self.expect("WHEN")
        while word == "WHEN":
            condition = self.expression()
            self.expect("THEN")
            parts += [Node("=", (subject, condition)) if subject else condition, self.expression()]
            word = self.expect("WHEN", "ELSE", "END")
        parts.append(self.expression() if word == "ELSE" else _NULL)
        if word == "ELSE":
            self.expect("END")
        return Node("CASE", tuple(parts))

    def _call(self, name: str) -> Node:
        if name in ("CAST", "EXTRACT"):
            first = self.expression()
            self.expect("AS" if name == "CAST" else "FROM")
            call = Node(name, (first,), self._word()) if name == "CAST" else Node(first.text.upper(), (self._term(),))
            self.expect(")")
            return call
        arguments = () if self._take(")") else self._list(self.expression)
        match name, arguments:
            case "IF", (_, _, _):
                return Node("CASE", arguments)
            case "NULLIF", (value, _):
                return Node("CASE", (Node("=", arguments), _NULL, value))
            case "COALESCE", (*values, last):
                choices = [part for value in values for part in (Node("NOT", (Node("IS NULL", (value,)),)), value)]
                return Node("CASE", (*choices, last))
            case _:
                return Node(name, arguments)

    def _list(self, item: Callable[[], Node]) -> tuple[Node, ...]:
        """Items with commas between them, up to the closing bracket."""
        items = [item()]
        while self.expect(",", ")") == ",":
            items.append(item())
        return tuple(items)
