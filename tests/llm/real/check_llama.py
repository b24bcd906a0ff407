"""The protocol against llama.cpp's real server: `make llama`. These models are too small to say anything of quality."""

import json
import os
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import gguf
import httpx2
from driving import ids, write
from safetensors.torch import load_file

from indexer.embedding import load_embedder
from indexer.embedding.remote import RemoteEmbedder
from indexer.embedding.spec import describe
from indexer.endpoint import Endpoint
from recall import Recall

CHAT, EMBEDDER = "HuggingFaceTB/SmolLM2-135M-Instruct", "sentence-transformers/all-MiniLM-L6-v2"


def converted(name, path):
    """Write a Llama or BERT model as GGUF. conda-forge's llama.cpp comes without its converter."""
    folder = describe(name, download=True).folder
    config, tokenizer = (json.loads((folder / file).read_bytes()) for file in ("config.json", "tokenizer.json"))
    is_bert, heads = config["model_type"] == "bert", config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, config["model_type"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_token_types([3 if each in special else 1 for each in tokens])
    if is_bert:
        writer.add_layer_norm_eps(config["layer_norm_eps"])
        writer.add_causal_attention(False)
        writer.add_pooling_type(gguf.PoolingType.MEAN)
        writer.add_token_type_count(config["type_vocab_size"])
        writer.add_tokenizer_model("bert")
        tokens = [each if each in special else each[2:] if each.startswith("##") else f"▁{each}" for each in tokens]
    else:
        writer.add_head_count_kv(config["num_key_value_heads"])
        writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
        writer.add_rope_freq_base(config["rope_theta"])
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre("smollm")
        gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)
    writer.add_token_list(tokens)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.BERT if is_bert else gguf.MODEL_ARCH.LLAMA, 64)
    for key, tensor in load_file(folder / "model.safetensors").items():
        if key.startswith("pooler") or key.endswith("position_ids"):
            continue
        values = tensor.float().numpy()
        if key.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp rotates neighbouring pairs.
            half = config["hidden_size"] // heads // 2
            values = values.reshape(-1, 2, half, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType["F32" if is_bert or values.ndim == 1 else "Q8_0"]
        writer.add_tensor(names.get_name(key, (".weight", ".bias")), gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


@contextmanager
def served(model, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [os.environ["RECALL_LLAMA_SERVER"], "-m", model, "--port", str(port), "--api-key", "sesame"]
    command += ["--threads", "1", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server, ExitStack() as end:
        end.callback(server.kill)
        while server.poll() is None:
            with suppress(httpx2.TransportError):
                if httpx2.get(f"http://127.0.0.1:{port}/health").is_success:
                    break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"


def test_a_chat_model(memory, tmp_path, monkeypatch):
    with served(converted(CHAT, tmp_path / "chat.gguf"), "-c", "4096", "-n", "200") as url:
        monkeypatch.setenv("RECALL_LLM_URL", url)
        assert "RECALL_LLM_KEY" in str(memory.doctor())
        monkeypatch.setenv("RECALL_LLM_KEY", "sesame")
        assert ("llm", "ok") in [each[:2] for each in memory.doctor()]
        saved = memory.add("The lease is up on 30 June.")
        answer = memory.ask("When is the lease up?")
        assert answer.sources == [saved.id] * answer.known
        captured = memory.capture([{"role": "user", "content": "I prefer window seats on long flights."}])
        assert captured.degraded is None or "cut short" in captured.degraded
        usage = memory.status().llm
        print(answer, captured, captured.degraded, usage)
        assert usage["calls"] >= 4
        assert usage["input_tokens"] > usage["output_tokens"] > 0


def test_an_embedding_model(project, tmp_path, monkeypatch):
    with served(converted(EMBEDDER, tmp_path / "embedder.gguf"), "--embeddings") as url:
        monkeypatch.setenv("RECALL_EMBED_URL", url)
        monkeypatch.setenv("RECALL_EMBED_KEY", "sesame")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        notes = {"money": "Amounts are whole cents.", "van": "The van leaves at noon.", "long": "a.b;" * 250}
        memory = Recall(project / ".recall", model="minilm")
        report = memory.index(write("notes.jsonl", [{"id": name, "text": text} for name, text in notes.items()]))
        assert (report.degraded, report.pending) == (None, 0)
        assert ids(memory.search("how is money stored?", mode="vector"))[0] == "money"
        remote = RemoteEmbedder(Endpoint.named("embed"), EMBEDDER, query_seconds=10)
        assert remote.embed_queries([notes["van"]])[0] @ load_embedder(EMBEDDER).embed_queries([notes["van"]])[0] > 0.98
