import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers.integrations import hub_kernels

from anchorscope.engine import hardware
from anchorscope.engine.local import LocalModel
from anchorscope.engine.protocols import ModelSpec
from anchorscope.errors import ModelError
from tests.engine.test_engines import Recorded, drain, trunk_of
from tests.models import tiny_network


@pytest.fixture
def folder(tiny_model_folder, tmp_path):
    return shutil.copytree(tiny_model_folder, tmp_path / "model")


def change_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def load(folder, revision=None):
    return LocalModel(ModelSpec(str(folder), revision)).engine


def test_pickled_weights_are_never_loaded(folder):
    (folder / "model.safetensors").unlink()
    torch.save(tiny_network().state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(ModelError, match="no safetensors"):
        load(folder)


def test_remote_code_is_never_run(folder):
    (folder / "custom.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    change_config(folder, model_type="custom", auto_map={"AutoConfig": "custom.Config"})
    with pytest.raises(ModelError, match="never run"):
        load(folder)
    assert not (folder / "ran").exists()


@pytest.mark.parametrize("attention", ["kernels-community/flash-attn2", "flash_attention_2"])
def test_kernels_that_a_configuration_names_are_not_fetched(folder, monkeypatch, attention):
    asked = []
    monkeypatch.setattr(hub_kernels, "get_kernel_hub", lambda name, **_: asked.append(name))
    tiny_network("mixtral").save_pretrained(folder)
    change_config(folder, attn_implementation=attention, experts_implementation="sonicmoe")
    network = load(folder).network
    assert (asked, network.use_kernels, network.config._experts_implementation) == ([], False, "auto")


def test_four_bit_experts_as_gpt_oss_is_published_are_unpacked(folder):
    tiny_network("gpt_oss", intermediate_size=32).save_pretrained(folder)
    weights = load_file(folder / "model.safetensors")
    for name in [name for name in weights if name.endswith(("gate_up_proj", "down_proj"))]:
        experts, _, outputs = weights.pop(name).shape
        # Each byte holds a 1 and a -2, and each scale halves them.
        weights[f"{name}_blocks"] = torch.full((experts, outputs, 1, 16), 0xC2, dtype=torch.uint8)
        weights[f"{name}_scales"] = torch.full((experts, outputs, 1), 126, dtype=torch.uint8)
    save_file(weights, folder / "model.safetensors")
    change_config(folder, quantization_config={"quant_method": "mxfp4"})
    engine, row = load(folder), Recorded(trunk=trunk_of(9), cut=9, max_tokens=1)
    assert engine.network.model.layers[0].mlp.experts.down_proj[0, :, 0].tolist() == [0.5, -1] * 16
    drain(engine, [row.row])
    assert row.logits[0].isfinite().all()


def test_a_model_too_large_is_refused_before_its_weights_are_read(folder):
    change_config(folder, hidden_size=65536, intermediate_size=1 << 22)
    (folder / "model.safetensors").unlink()
    with pytest.raises(ModelError, match=r"needs about [\d,.]+ GB .* smaller model"):
        load(folder)


def test_missing_weights_are_not_filled_with_noise(folder):
    change_config(folder, num_hidden_layers=3)
    with pytest.raises(ModelError, match=r"lacks model\.layers\.2"):
        load(folder)


def test_damaged_weights_are_named(folder):
    (folder / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(ModelError, match="could not be loaded"):
        load(folder)


def test_a_trace_is_not_continued_by_other_weights(folder):
    revision = LocalModel(ModelSpec(str(folder))).revision
    tiny_network("mistral").save_pretrained(folder)
    with pytest.raises(ModelError, match="changed since"):
        load(folder, revision)


def test_a_path_that_does_not_exist_is_named():
    with pytest.raises(ModelError, match="neither a folder nor"):
        load("/no/such/folder")


@pytest.mark.parametrize(("native", "precision"), [(True, "bfloat16"), (False, "float32")])
def test_bfloat16_is_chosen_only_where_it_is_native(native, precision, monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: native)
    assert hardware.best_precision(torch.device("cpu")) == precision
