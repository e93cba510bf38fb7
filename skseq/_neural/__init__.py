"""The neural stack. An estimator describes a network, and hands a task to the trainer.

- `config`: frozen descriptions of a network and of its training.
- `inputs`: vocabularies, and the collation of samples into batches of arrays.
- `network`: inputs, an encoder and a head, made of `layers`, which call the `kernels`.
- `tasks`: what a network learns: targets, loss, validation and calibration.
- `trainer`: the one training loop.
- `models`: a fitted network as arrays, and prediction.
- `filter_predictor`: prediction with a classifier's filters on a CPU.

`config`, `inputs`, `filter_predictor`, `tasks.split` and `tasks.calibration` do not import torch.
Between the layers a batch is flat, of shape (n_tokens, width); only the encoders see padding.
"""
