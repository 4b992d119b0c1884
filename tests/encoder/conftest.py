import pytest
import torch

from qe_spark.synthetic import synthetic_post_edits


def save_tiny_encoder(folder):
    """A folder like XLM-R's on the hub: three layers of random weights, with room for 64 pieces."""
    transformers = pytest.importorskip("transformers", reason="needs the encoder extra")
    from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

    tokenizer = Tokenizer(models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    texts = [text for column in synthetic_post_edits(200).columns for text in column.to_pylist()]
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    trainer = trainers.BpeTrainer(vocab_size=600, special_tokens=specials, show_progress=False)
    tokenizer.train_from_iterator(texts, trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    config = transformers.XLMRobertaConfig(
        vocab_size=600, hidden_size=32, num_hidden_layers=3, num_attention_heads=2, intermediate_size=64,
        max_position_embeddings=66, initializer_range=0.2,
        hidden_dropout_prob=0, attention_probs_dropout_prob=0,
    )  # fmt: skip
    torch.manual_seed(0)
    transformers.XLMRobertaModel(config).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("tiny-encoder"))


@pytest.fixture(scope="session")
def encoder_settings(tiny_encoder):
    return {"architecture": "encoder", "encoder": str(tiny_encoder), "encoder_layers": 2, "folds": 2}
