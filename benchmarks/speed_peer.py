"""Time the transformer taggers. speed.py runs this in TransQuest's own environment: speed_peer.py IN.jsonl"""

import json
import random
import sys
import time
from pathlib import Path

import torch
from transformers import AutoModel, AutoTokenizer
from transquest.algo.word_level.microtransquest.run_model import MicroTransQuestModel

MODEL = "FacebookAI/xlm-roberta-base"
MOST_PIECES, BATCH, SECONDS = 160, 16, 10


def transquest(pairs: list[list[str]]) -> float:
    """Its head is untrained, which costs the same."""
    settings = {"max_seq_length": MOST_PIECES, "use_multiprocessing": False, "silent": True}
    model = MicroTransQuestModel("xlmroberta", MODEL, labels=["OK", "BAD"], use_cuda=False, args=settings)
    model.predict(pairs[:2], split_on_space=True)
    started = time.perf_counter()
    model.predict(pairs, split_on_space=True)
    return len(pairs) / (time.perf_counter() - started)


@torch.inference_mode()
def tuned_forward_pass(pairs: list[list[str]], precision: torch.dtype) -> float:
    """Batches of equal length, in random order until the time is up: bf16 is very slow on some processors."""
    tokenizer, model = (
        AutoTokenizer.from_pretrained(MODEL),
        AutoModel.from_pretrained(MODEL).to(precision).eval(),
    )
    model(**tokenizer("a", "b", return_tensors="pt"))
    pieces = sorted(tokenizer(*map(list, zip(*pairs, strict=True)))["input_ids"], key=len)
    starts = range(0, len(pieces), BATCH)
    done, started = 0, time.perf_counter()
    for start in random.Random(0).sample(starts, len(starts)):
        model(**tokenizer.pad({"input_ids": (batch := pieces[start : start + BATCH])}, return_tensors="pt"))
        done += sum(map(len, batch))
        if time.perf_counter() - started > SECONDS:
            break
    return len(pieces) * done / sum(map(len, pieces)) / (time.perf_counter() - started)


if __name__ == "__main__":
    rows = map(json.loads, Path(sys.argv[1]).read_text(encoding="utf-8").splitlines())
    pairs = [[row["source"], row["mt"]] for row in rows]
    # Some 40 seconds of TransQuest. The tuned pass needs more segments to have something to sort.
    rates = {
        "transquest": transquest(pairs[: len(pairs) // 4]),
        "bf16": tuned_forward_pass(pairs, torch.bfloat16),
        "fp32": tuned_forward_pass(pairs, torch.float32),
    }
    print(json.dumps(rates | {"threads": torch.get_num_threads()}))
