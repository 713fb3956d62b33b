"""A Llama that transformers splits over two ranks must give what it gives with Gloo."""

import os
import sys

import torch
import torch.distributed as dist
import transformers


def outcome(backend, rank):
    store = dist.FileStore(f"{sys.argv[1]} {backend}", 2)
    dist.init_process_group(backend, store=store, rank=rank, world_size=2)
    split = transformers.DistributedConfig(tp_size=2)
    model = transformers.LlamaForCausalLM.from_pretrained("llama", distributed_config=split)
    prompt = torch.arange(1, 9)[None]
    with torch.autograd.profiler.profile() as profile:
        tokens = model.generate(prompt, do_sample=False, max_new_tokens=8, pad_token_id=0)
        out = model(prompt, labels=prompt)
        out.loss.backward()
    assert f"{backend}:all_reduce" in {event.name for event in profile.function_events}
    dist.destroy_process_group()
    return tokens, out.logits, model.model.embed_tokens.weight.grad


def main(rank):
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2")
    got, expected = outcome("opbuilder", rank), outcome("gloo", rank)
    local = [[getattr(x, "_local_tensor", x) for x in each] for each in (got, expected)]
    torch.testing.assert_close(*local, rtol=0, atol=0)
    print(f"rank {rank} matches", flush=True)


if __name__ == "__main__":
    if "--import" in sys.argv:
        import opbuilder.comm  # noqa: F401

    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_attention_heads": 4}
    config = transformers.LlamaConfig(vocab_size=128, num_hidden_layers=2, **sizes)
    transformers.LlamaForCausalLM(config).save_pretrained("llama")
    torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
