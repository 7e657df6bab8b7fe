"""Give a maths expression a fingerprint that equal expressions share.

Nothing is evaluated as code. A small parser computes the value at high precision, with each
variable at a fixed arbitrary point, and gives up on anything too large to be quick.
"""

import re
from hashlib import sha256
from typing import Any

import mpmath

Number = Any  # mpmath's types are made per context and carry no annotations.

_MAX_EXPONENT = 300
# Enough digits to tell 10^300 from 10^300 + 10^-300, and as many again to absorb rounding.
_COMPARED_DIGITS = 2 * _MAX_EXPONENT + 20
_MAX_DEPTH = 30
_MAX_FACTORIAL = 170

_mp = mpmath.MPContext()
_mp.dps = _COMPARED_DIGITS + _MAX_EXPONENT + 50
_LARGEST = _mp.mpf(10) ** _MAX_EXPONENT
_ROUNDING_ERROR = _mp.mpf(10) ** -_COMPARED_DIGITS

_FUNCTIONS = {
    **{name: getattr(_mp, name) for name in ("sin", "cos", "tan", "cot", "sec", "csc", "exp", "ln")},
    **{f"arc{name}": getattr(_mp, f"a{name}") for name in ("sin", "cos", "tan")},
}
_CONSTANTS = {"pi": +_mp.pi, "e": +_mp.e, "i": _mp.j}
_GREEK = "alpha|beta|gamma|delta|theta|lambda|mu|sigma|phi|omega"
NAMES = "|".join([*_FUNCTIONS, "log", "frac", "binom", "sqrt", "pi", _GREEK])
_TOKEN = re.compile(rf"\d+(?:\.\d+)?e[-+]?\d{{1,3}}(?!\d)|\d*\.\d+|\d+|\\?(?:{NAMES})|\\[a-z]+|\S")
_CLOSERS = {"(": ")", "{": "}", "[": "]"}


class _NotANumberError(Exception):
    pass


def fingerprint(expression: str, *, up_to_sign: bool = False) -> str | None:
    """None where `expression` is no arithmetic, or its value is out of range."""
    try:
        value = _Parser(expression).parse()
    except _NotANumberError, ZeroDivisionError:
        return None
    if up_to_sign and value.real < 0:
        value = -value
    parts = (_mp.chop(part, _ROUNDING_ERROR) for part in (value.real, value.imag))
    digits = " ".join(_mp.nstr(part, _COMPARED_DIGITS) for part in parts)
    return sha256(digits.encode()).hexdigest()


def _require(condition: object) -> None:
    if not condition:
        raise _NotANumberError


def _in_range(value: Number) -> Number:
    size = abs(value)
    _require(size <= _LARGEST and (size == 0 or size >= 1 / _LARGEST))
    return value


def _power(base: Number, exponent: Number) -> Number:
    # Checked first: computing 9^9^9^9 to see how large it is would never end.
    _require(base == 0 or abs(exponent) * (abs(_mp.mag(abs(base))) + 1) < 20 * _MAX_EXPONENT)
    return _in_range(_mp.power(base, exponent))


def _small_integer(value: Number) -> Number:
    _require(_mp.isint(value) and 0 <= value.real <= _MAX_FACTORIAL)
    return value.real


def _variable(name: str) -> Number:
    return 1 + _mp.mpf(int.from_bytes(sha256(name.encode()).digest())) / 2**256


class _Parser:
    """Recursive descent over LaTeX and plain notation: sum, product, signed, power, atom."""

    def __init__(self, expression: str) -> None:
        tokens = [token.removeprefix("\\") or token for token in _TOKEN.findall(expression)]
        self._stack: list[str] = tokens[::-1]
        self._depth = 0

    def parse(self) -> Number:
        value = self._sum()
        _require(not self._stack)
        return value

    def _peek(self) -> str:
        return self._stack[-1] if self._stack else ""

    def _pop(self) -> str:
        _require(self._stack)
        return self._stack.pop()

    def _take(self, *tokens: str) -> str | None:
        return self._pop() if self._peek() in tokens else None

    def _sum(self) -> Number:
        value = self._product()
        while self._peek() in ("+", "-"):
            value = _in_range(_mp.chop(value + self._product(), _ROUNDING_ERROR))
        return value

    def _product(self) -> Number:
        value = self._signed()
        while True:
            if self._take("*"):
                value *= self._signed()
            elif self._take("/"):
                value /= self._signed()
            elif self._peek().isalpha() or self._peek() in _CLOSERS:
                value *= self._power()
            else:
                return value
            _in_range(value)

    def _signed(self) -> Number:
        sign = 1
        while operator := self._take("+", "-"):
            sign *= -1 if operator == "-" else 1
        return sign * self._power()

    def _power(self) -> Number:
        self._depth += 1
        _require(self._depth <= _MAX_DEPTH)
        value = self._atom()
        if self._take("!"):
            value = _in_range(_mp.factorial(_small_integer(value)))
        if self._take("^"):
            value = _power(value, self._signed())
        self._depth -= 1
        return value

    def _argument(self) -> Number:
        """A LaTeX argument: a group, or one character, as in `\\frac34`."""
        if self._peek().isdecimal() and len(self._peek()) > 1:
            digits = self._pop()
            self._stack += [digits[1:], digits[0]]
        _require(self._peek() not in ("frac", "binom", "sqrt"))
        return self._atom()

    def _atom(self) -> Number:
        token = self._pop()
        if token in _CLOSERS:
            value = self._sum()
            _require(self._take(_CLOSERS[token]))
            return value
        if token.isascii() and token[-1].isdigit():
            return _in_range(_mp.mpf(f"0{token}"))  # mpmath rejects ".0", which has no significant digit.
        if token == "frac":
            return _in_range(self._argument() / self._argument())
        if token == "binom":
            return _mp.binomial(_small_integer(self._argument()), _small_integer(self._argument()))
        if token == "sqrt":
            return self._root()
        if token == "log":
            # With no base it could be ln or log10, so it equals neither.
            base = self._argument() if self._take("_") else _variable("log")
            return _in_range(_mp.ln(self._power()) / _mp.ln(base))
        if token in _FUNCTIONS:
            return self._function(token)
        _require(re.fullmatch(rf"[A-Za-z]|pi|{_GREEK}", token))
        if self._take("_"):
            return _variable(f"{token}_{_mp.nstr(self._argument())}")
        return _CONSTANTS[token] if token in _CONSTANTS else _variable(token)

    def _root(self) -> Number:
        degree = self._atom() if self._peek() == "[" else 2
        _require(self._peek() != "sqrt")
        radicand = self._atom()
        if radicand.imag == 0 and radicand.real < 0 and degree in (3, 5, 7):
            return -_power(-radicand, _mp.one / degree)
        return _power(radicand, _mp.one / degree)

    def _function(self, name: str) -> Number:
        bracketed = self._peek() in _CLOSERS
        _require(self._peek() not in _FUNCTIONS)
        argument = self._atom() if bracketed else self._power()
        while not bracketed and len(self._peek()) == 1 and self._peek().isalpha():
            argument *= self._power()  # sin 2x is sin(2x)
        _require(abs(argument.imag) < _MAX_EXPONENT and (name != "exp" or abs(argument) < 700))
        return _in_range(_mp.chop(_FUNCTIONS[name](argument), _ROUNDING_ERROR))
