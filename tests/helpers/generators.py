"""Small generators, and their data."""

from skseq.datasets import make_dates, make_messages

TEXTS, HELD = make_messages(60, random_state=0)[0], make_messages(20, random_state=1)[0]
DATES = make_dates(60, random_state=0)
SMALL = {"hidden_size": 16, "embedding_dim": 8, "max_epochs": 3, "learning_rate": 0.02}
SMALL |= {"random_state": 0, "mixed_precision": False, "device": "cpu", "batch_size": 8}
NETWORKS = ["lstm", "gru", "rnn", "cnn", "attention"]
PAIRINGS = [
    {"encoder": "cnn", "n_layers": 2},
    {"encoder": "lstm", "attention": False},
    {"encoder": "attention", "decoder": "transformer"},
]
