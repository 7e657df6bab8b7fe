"""People's regular expressions. RE2 runs in linear time, so none can hang a worker."""

from functools import lru_cache
from typing import Any

import re2


@lru_cache(maxsize=32)
def compiled(pattern: str) -> Any:
    options = re2.Options()
    options.case_sensitive = options.log_errors = False
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        raise ValueError(f"is not a regular expression that RE2 takes: {error.args[0].decode()}") from None
