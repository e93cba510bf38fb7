"""BiLSTMCRFTagger beside plain torch, with the same sizes and batch, from strings."""

from corpora import conll2003
from plain_torch import BATCH, PlainBiLSTMCRF
from timing import fastest, table

from skseq.taggers import BiLSTMCRFTagger

if __name__ == "__main__":
    X, y = (part[:5000] for part in conll2003("train"))
    test, _ = conll2003("test")
    ours = BiLSTMCRFTagger(
        hidden_size=100, dense_size=100, batch_size=BATCH, max_epochs=1, linear_weight=0
    )
    peer = PlainBiLSTMCRF(X, y)
    ours.set_params(device="cpu")
    jobs = {
        "Training": (X, lambda: peer.fit_one_epoch(X, y), lambda: ours.fit(X, y)),
        "Tagging": (test, lambda: peer.predict(test), lambda: ours.predict(test)),
    }
    rows = []
    for name, (sentences, *calls) in jobs.items():
        slow, fast = (
            sum(map(len, sentences)) / seconds for seconds in fastest(*calls, rounds=2)
        )
        rows.append([name, f"{slow:,.0f}", f"{fast:,.0f}", f"{fast / slow:.1f}x"])
    table(["Tokens/s", "Plain torch", "skseq", "Speed"], rows)
