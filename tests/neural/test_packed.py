"""Products from packed weights, against NumPy's in float64."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

from skseq._neural import packed
from skseq._neural.kernels import Linear, _openmp, predicting
from skseq._neural.packed import GELU, HAS_TILES, IDENTITY, TANH, PackedLinear

needs_tiles = pytest.mark.skipif(not HAS_TILES, reason="this CPU has no 8-bit products")
#: Rows, inputs and outputs: short of a tile, and over a block in each direction.
SHAPES = [
    (1, 1, 1),
    (0, 5, 3),
    (7, 37, 21),
    (13, 800, 100),
    (50, 16, 401),
    (4, 3100, 33),
]
ACTIVATIONS = {
    IDENTITY: lambda x: x,
    GELU: lambda x: x * special.ndtr(x),
    TANH: np.tanh,
}


def problem(n_rows, n_inputs, n_outputs):
    shapes = (n_rows, n_inputs), (n_outputs, n_inputs), n_outputs, (n_rows, n_outputs)
    rng = np.random.default_rng(0)
    x, weight, bias, residual = (rng.standard_normal(s, np.float32) for s in shapes)
    return x, weight / n_inputs**0.5, bias, residual


def run(layer, x, residual=None, activation=IDENTITY):
    """In two shares, and with a row after the output that must stay as it is."""
    out, stop = np.full((len(x) + 1, layer.n_outputs), 7, np.float32), len(layer.panels)
    in_8_bits = layer.panels.dtype != np.float32
    grids = np.empty((len(x) * in_8_bits, 2), np.float32)
    if in_8_bits:
        packed.quantize_rows(x, codes := packed.new_codes(*x.shape), grids)
        x = codes.view(np.int32)
    residual = grids[:0] if residual is None else residual
    for share in (stop // 2, stop), (0, stop // 2):
        rest = activation, *share, packed.new_tile(in_8_bits), out[:-1]
        packed.write_panels(x, grids, layer.panels, layer.columns, residual, *rest)
    assert (out[-1] == 7).all()
    return out[:-1]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_float32(shape, activation):
    x, weight, bias, residual = problem(*shape)
    expected = ACTIVATIONS[activation](x.astype(float) @ weight.T + bias + residual)
    found = run(PackedLinear.of(weight, bias), x, residual, activation)
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("activation", [GELU, TANH])
def test_activations_at_any_size(activation):
    x = np.r_[-1e30, -50, np.linspace(-9, 9, 5001), 50, 1e30].astype(np.float32)[
        :, None
    ]
    found = run(PackedLinear.of(np.ones((1, 1), np.float32), 0), x, None, activation)
    assert_allclose(found, ACTIVATIONS[activation](x.astype(float)), 2e-7, 2e-7)


@needs_tiles
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_8_bits_are_close(shape):
    x, weight, bias, residual = problem(*shape)
    found = run(PackedLinear.of(weight, bias, in_8_bits=True), x, residual)
    assert_allclose(found, x @ weight.T + bias + residual, atol=0.08)


@needs_tiles
def test_the_greatest_8_bit_products_do_not_overflow():
    """Each output has another pattern of signs, and each row another of zeros and ones."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    x, weight = bits.astype(np.float32), 2 * bits.astype(np.float32) - 1
    assert_allclose(
        run(PackedLinear.of(weight, 0, True), x), x @ weight.T, rtol=0.02, atol=1e-5
    )


@pytest.mark.parametrize("in_8_bits", [False, pytest.param(True, marks=needs_tiles)])
def test_a_row_gets_the_same_bits_in_any_batch(in_8_bits):
    x, weight, bias, _ = problem(20, 900, 45)
    x[3], x[4], x[5] = 0, 1e6 * x[4], np.nan
    layer = PackedLinear.of(weight, bias, in_8_bits)
    alone = [run(layer, row[None], None, GELU)[0] for row in x]
    assert_array_equal(run(layer, x, None, GELU), alone)
    assert np.isfinite(np.delete(alone, 5, axis=0)).all()


@pytest.mark.parametrize("has_openmp", [True, False])
def test_threads_share_a_product(has_openmp, monkeypatch):
    if not has_openmp:
        monkeypatch.setattr(_openmp, "_parallel_region", lambda: None)
    layer, x = Linear(300, 500).requires_grad_(False), torch.randn(5, 20, 300)
    with predicting(n_threads=3):
        found = layer(x)
    torch.testing.assert_close(found, layer(x))


def test_an_error_on_one_of_torchs_threads_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        _openmp.run_on_torch_threads([lambda: None, lambda: 1 / 0, lambda: None])
