"""A Hugging Face data set, by the Parquet copy that the Hub keeps of each public one."""

import re
from collections import defaultdict
from pathlib import Path

from huggingface_hub import HfApi, RepoFile, errors

from anchorscope.errors import InputError
from anchorscope.formats.records import check_size
from anchorscope.hub_errors import describe_download_error, is_access_error, raise_if_disk_full

NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?P<choice>(?:/[\w.+ -]+){0,2})")
_CONVERTED = "refs/convert/parquet"
_NAMED_CHOICES = 8


def fetch_data_set(name: str, *, signed_in: bool) -> tuple[str, list[Path]]:
    """`name` is OWNER/NAME[/SUBSET][/SPLIT]. Gives it in full, and its files."""
    if not (parsed := NAME.fullmatch(name)):
        raise InputError(
            f"{name} is neither a file nor a Hugging Face data set, such as openai/gsm8k/main/test."
        )
    repository, hub = parsed["repository"], HfApi(token=None if signed_in else False)
    try:
        tables: defaultdict[str, list[RepoFile]] = defaultdict(list)
        for file in hub.list_repo_tree(repository, recursive=True, revision=_CONVERTED, repo_type="dataset"):
            if isinstance(file, RepoFile) and file.path.endswith(".parquet"):
                tables[file.path.rpartition("/")[0]].append(file)
        table = _chosen(name, repository, parsed["choice"].split("/")[1:], list(tables))
        check_size(name, sum(file.size for file in tables[table]))
        return f"{repository}/{table}", [
            Path(str(hub.hf_hub_download(repository, path, repo_type="dataset", revision=_CONVERTED)))
            for path in sorted(file.path for file in tables[table])
        ]
    except InputError:
        raise
    except Exception as error:  # The client's errors share no base class.
        raise_if_disk_full(error)
        if is_access_error(error) or isinstance(error, errors.HFValidationError):
            raise InputError(
                f"There is no file named {name}, and Hugging Face gives no Parquet copy of such a data set. "
                "Check the spelling. If it is private or gated, download its file and give that."
            ) from error
        raise InputError(
            f"There is no file named {name}, and no such data set could be downloaded. "
            + describe_download_error(error)
        ) from error


def _chosen(name: str, repository: str, choice: list[str], tables: list[str]) -> str:
    fitting = [
        table
        for table in tables
        if table == "/".join(choice) or (len(choice) < 2 and {*choice} <= {*table.split("/")})
    ]
    likeliest = [table for table in fitting if table.endswith("/test")] or fitting
    if len(likeliest) != 1:
        others = likeliest or tables
        listed = ", ".join(f"{repository}/{table}" for table in others[:_NAMED_CHOICES])
        more = f", or {len(others) - _NAMED_CHOICES} more" * (len(others) > _NAMED_CHOICES)
        raise InputError(f"{name} does not name one table. Choose from: {listed}{more}.")
    return likeliest[0]
