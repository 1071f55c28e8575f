"""Trains a LoRA adapter on the replies in a training set of askrows.

Lines that have the same system message go through the model together, so that their schema is read once. Each line
sees the schema and itself and no other line, so its loss is the same as it would be alone.
"""

import argparse
import json
import math
import os
import random
import time
from dataclasses import dataclass
from pathlib import Path

# PyTorch reads these as it loads. On a CPU, small pages of memory cost a fifth of the time, and threads that spin
# while they wait are slow as soon as another program needs a core.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from torch.nn.functional import cross_entropy, scaled_dot_product_attention
from transformers import AttentionInterface, AutoModelForCausalLM, AutoTokenizer

WARM_UP_STEPS = 5
SAVE_EVERY_STEPS = 10
# A dozen steps do not even teach the form of a reply, so a small set is gone over several times.
WANTED_STEPS = 100
MOST_EPOCHS = 10


@dataclass
class Pack:
    """One sequence: what its lines share, and then the rest of each line."""

    tokens: list[int]
    positions: list[int]
    lengths: list[int]
    """The length of the shared part, and then of each line's own."""
    replies: list[int]
    """The indexes of the tokens that the model is to learn."""


def tokenize(tokenizer, messages):
    """A line's tokens, and how many of them come before its reply."""
    if "/system_override" in tokenizer.chat_template:
        # askrows asks SmolLM3 without thinking, and without the header that its template would add.
        messages = [{**messages[0], "content": messages[0]["content"] + " /system_override /no_think"}, *messages[1:]]
    whole = tokenizer.apply_chat_template(messages, tokenize=False)
    prompt = tokenizer.apply_chat_template(messages[:-1], tokenize=False, add_generation_prompt=True)
    before, reply = (tokenizer.encode(text, add_special_tokens=False) for text in (prompt, whole[len(prompt) :]))
    return before + reply, len(before)


def pack(lines):
    # A line keeps the last token of its prompt, from which the first of its reply is predicted.
    shared = os.path.commonprefix([tokens[: start - 1] for tokens, start in lines])
    packed = Pack(list(shared), list(range(len(shared))), [len(shared)], [])
    for tokens, start in lines:
        offset = len(packed.tokens) - len(shared)
        packed.replies += range(offset + start, offset + len(tokens))
        packed.tokens += tokens[len(shared) :]
        packed.positions += range(len(shared), len(tokens))
        packed.lengths.append(len(tokens) - len(shared))
    return packed


def packed_attention(module, query, key, value, attention_mask, *, scaling, lengths, **_):
    """Attends within the shared part, and from each line to that part and itself. A full mask would cost far more."""

    def attend(queries, keys, values):
        own, seen = queries.shape[2], keys.shape[2]
        mask = None if own == seen else torch.ones(own, seen, dtype=torch.bool, device=keys.device).tril(seen - own)
        return scaled_dot_product_attention(
            queries, keys, values, attn_mask=mask, is_causal=mask is None, scale=scaling, enable_gqa=True
        )

    (first_query, first_key, first_value), *lines = zip(*(part.split(lengths, dim=2) for part in (query, key, value)))
    outputs = [attend(first_query, first_key, first_value)]
    outputs += [attend(q, torch.cat([first_key, k], dim=2), torch.cat([first_value, v], dim=2)) for q, k, v in lines]
    return torch.cat(outputs, dim=2).transpose(1, 2), None


AttentionInterface.register("packed", packed_attention)


def loss_of(model, packed):
    """The mean loss of the replies' tokens. Only their logits are worked out."""
    tokens, positions, replies = (
        torch.tensor(part, device=model.device) for part in (packed.tokens, packed.positions, packed.replies)
    )
    output = model(
        input_ids=tokens[None],
        position_ids=positions[None],
        lengths=packed.lengths,
        logits_to_keep=replies - 1,
        use_cache=False,
    )
    return cross_entropy(output.logits[0].float(), tokens[replies])


def read_groups(path, tokenizer, most):
    """The file's lines, in groups of at most `most` that have the same system message."""
    by_system = {}
    for text in Path(path).read_text(encoding="utf-8").split("\n"):
        if text.strip():
            messages = json.loads(text)["messages"]
            by_system.setdefault(messages[0]["content"], []).append(tokenize(tokenizer, messages))
    return [lines[at : at + most] for lines in by_system.values() for at in range(0, len(lines), most)]


def load_model(options):
    base = AutoModelForCausalLM.from_pretrained(options.model, dtype=options.dtype, attn_implementation="packed")
    base.to("cuda" if torch.cuda.is_available() else "cpu")
    if options.resume:
        return PeftModel.from_pretrained(base, options.adapter, is_trainable=True)
    return get_peft_model(base, LoraConfig(r=16, lora_alpha=32, target_modules="all-linear", task_type="CAUSAL_LM"))


def train(options):
    torch.manual_seed(options.seed)
    groups = read_groups(options.lines, AutoTokenizer.from_pretrained(options.model), options.pack)
    if not groups:
        raise SystemExit(f"{options.lines} holds no lines.")
    shuffler = random.Random(options.seed)
    epochs = options.epochs or min(math.ceil(WANTED_STEPS / len(groups)), MOST_EPOCHS)
    steps = [group for _ in range(epochs) for group in shuffler.sample(groups, len(groups))]
    model = load_model(options)
    optimizer = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], weight_decay=0)
    progress = options.adapter / "progress.json"
    first = json.loads(progress.read_text())["steps"] if options.resume else 0

    def save(done):
        model.save_pretrained(options.adapter)
        progress.write_text(json.dumps({"steps": done}))
        # askrows reads this from the model's folder, and then asks in the form and at the length that were trained.
        longest = max(start for group in groups for _, start in group)
        (options.adapter / "askrows.json").write_text(json.dumps({"promptTokens": longest}))

    started = time.monotonic()
    done, lines = first, 0
    for group in steps[first:]:
        minutes = (time.monotonic() - started) / 60
        # The rate falls to zero by the last step or the last minute, whichever comes first.
        left = 1 - max(done / len(steps), minutes / options.minutes)
        if left <= 0:
            break
        optimizer.param_groups[0]["lr"] = options.rate * min((done - first + 1) / WARM_UP_STEPS, left)
        loss = loss_of(model, pack(group))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        done, lines = done + 1, lines + len(group)
        minutes = (time.monotonic() - started) / 60
        print(f"Step {done} of {len(steps)}: loss {loss.item():.3f}, {lines} lines in {minutes:.1f} min", flush=True)
        if done % SAVE_EVERY_STEPS == 0:
            save(done)
    save(done)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("lines", help="the training set")
    parser.add_argument("adapter", type=Path, help="the folder to save the adapter in")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", help="the model to start from")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="end after this long at the latest")
    parser.add_argument("--epochs", type=int, help="passes over the lines; without it, enough for 100 steps, up to 10")
    parser.add_argument("--rate", type=float, default=1e-3, help="the highest learning rate")
    parser.add_argument("--pack", type=int, default=16, help="the most lines in one step; fewer need less memory")
    parser.add_argument("--dtype", default="float32", help="bfloat16 is faster on a GPU, or a CPU that has it")
    parser.add_argument("--resume", action="store_true", help="go on from the adapter that was last saved")
    parser.add_argument("--seed", type=int, default=1, help="decides the first weights and the order of the steps")
    train(parser.parse_args())
