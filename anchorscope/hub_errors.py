"""Name the cause of a failed download from Hugging Face."""

import errno
import logging

import httpx2
from huggingface_hub import constants, errors

from anchorscope.errors import DiskFullError

_log = logging.getLogger(__name__)
_NETWORK_ERRORS = (
    httpx2.NetworkError,
    httpx2.TimeoutException,
    httpx2.RemoteProtocolError,
    httpx2.ProxyError,
)


def list_causes(error: BaseException) -> list[BaseException]:
    """Return `error` and its chain of explicit causes, outermost first."""
    causes = [error]
    while cause := causes[-1].__cause__:
        causes.append(cause)
    return causes


def is_access_error(error: BaseException) -> bool:
    """Whether `error` was caused by a repository that is missing, private or gated."""
    return any(
        isinstance(cause, errors.HfHubHTTPError) and cause.response.status_code in (401, 403, 404)
        for cause in list_causes(error)
    )


def describe_download_error(error: BaseException) -> str:
    """Return a sentence that names the cause of `error`. An unrecognized error's traceback is logged."""
    causes = list_causes(error)
    for cause in causes:
        if isinstance(cause, errors.OfflineModeIsEnabled):
            return "HF_HUB_OFFLINE is set, so nothing is downloaded. Unset it."
        if isinstance(cause, errors.HfHubHTTPError):
            return f"Hugging Face returned status {cause.response.status_code}. Try again later."
        if isinstance(cause, _NETWORK_ERRORS):
            return f"Hugging Face cannot be reached ({type(cause).__name__}). Check the network."
        if isinstance(cause, PermissionError):
            return f"{cause.filename} cannot be written. Set HF_HOME to a writable directory."
    _log.error("A download from Hugging Face failed with an unexpected error", exc_info=error)
    # The exception's text can hold paths and tokens, and this sentence is shown to a server's users.
    return f"The download raised an unexpected {type(causes[-1]).__name__}. The log has its traceback."


def raise_if_disk_full(error: BaseException) -> None:
    """Raise `DiskFullError` if `error` was caused by a full Hugging Face cache."""
    for cause in list_causes(error):
        if isinstance(cause, OSError) and cause.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError(constants.HF_HUB_CACHE) from error
