"""Find a model's files, on the Hub or in a folder. No pickle and no remote code is ever fetched."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from huggingface_hub import errors, hf_hub_download, snapshot_download, try_to_load_from_cache
from huggingface_hub.utils.tqdm import disable_progress_bars

from anchorscope.errors import ModelError
from anchorscope.hub_errors import describe_download_error, is_access_error, list_causes, raise_if_disk_full

_SETTINGS = ["*.json", "*.jinja", "*.model", "merges.txt", "vocab.txt"]
_WEIGHTS = "model*.safetensors"


@dataclass(frozen=True)
class Checkpoint:
    name: str
    revision: str
    folder: Path

    def fetch_weights(self) -> None:
        if not self._has_weights and not Path(self.name).expanduser().is_dir():
            with _explained(self.name):
                snapshot_download(self.name, revision=self.revision, allow_patterns=[_WEIGHTS])
        if not self._has_weights:
            raise ModelError(
                f"{self.name} has no safetensors weights, or they could not be downloaded. Pickled "
                "weights can run code, so they are never loaded: convert them, or choose another model."
            )

    @property
    def _has_weights(self) -> bool:
        index = self.folder / "model.safetensors.index.json"
        shards = (
            json.loads(index.read_bytes())["weight_map"].values() if index.exists() else ["model.safetensors"]
        )
        return all(shard.endswith(".safetensors") and (self.folder / shard).exists() for shard in set(shards))


def find_checkpoint(name: str, revision: str | None = None) -> Checkpoint:
    """Fetch the configuration and tokenizer: enough to refuse a request before a long download."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        found = _folder_revision(folder)
        if revision not in (None, found):
            raise ModelError(f"The files in {name} changed since this trace was made. Submit it again.")
    else:
        with _explained(name), disable_progress_bars():
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=_SETTINGS))
        found = folder.name
    if not (folder / "config.json").is_file():
        raise ModelError(f"{name} has no config.json. Name a model in the transformers format.")
    return Checkpoint(name, found, folder)


def fetch_files(name: str, files: Sequence[str]) -> list[Path]:
    """Files of a helper model. Once they are here, the network is not asked again."""
    with _explained(name):
        cached = {file: try_to_load_from_cache(name, file) for file in files}
        return [
            Path(at if isinstance(at, str) else hf_hub_download(name, file)) for file, at in cached.items()
        ]


def _folder_revision(folder: Path) -> str:
    """A fingerprint from the start of each file, since reading all the weights takes minutes."""
    digest = sha256()
    for path in sorted([*folder.glob("config.json"), *folder.glob(_WEIGHTS)]):
        with path.open("rb") as file:
            digest.update(file.read(1 << 22))
            file.seek(max(0, path.stat().st_size - (1 << 22)))
            digest.update(file.read())
    return f"folder-{digest.hexdigest()[:16]}"


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except errors.HFValidationError as error:
        raise ModelError(
            f"“{name}” is neither a folder nor a Hugging Face model name. "
            "A name looks like HuggingFaceTB/SmolLM2-360M-Instruct."
        ) from error
    except Exception as error:  # The client's errors share no base class.
        raise_if_disk_full(error)
        raise ModelError(_describe_model_download_error(name, error)) from error


def _describe_model_download_error(name: str, error: BaseException) -> str:
    sign_in = "sign in with `hf auth login` or set HF_TOKEN"
    if any(isinstance(cause, errors.GatedRepoError) for cause in list_causes(error)):
        return f"{name} is gated. Accept its terms on huggingface.co, then {sign_in}."
    if is_access_error(error):
        return (
            f"No model named {name} was found on Hugging Face or as a folder. "
            f"Check the spelling; if it is private, {sign_in}."
        )
    return f"The model {name} could not be downloaded. {describe_download_error(error)}"
