"""The innermost loop of a matrix product: a tile of sums that stays in the registers.

The operands are arrays of 32-bit words. A float32 word is one number. An int32 word is four
numbers of 8 bits, unsigned in the inputs and signed in the weights. The weights are packed in
panels of `COLUMNS` columns, so that the loop reads them in order.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils

from ..._utils import simd

_CHOSEN: str | None = vars(config)["CPU_FEATURES"]
_FEATURES = (
    binding.get_host_cpu_features().flatten() if _CHOSEN is None else _CHOSEN
).split(",")
#: Whether the tiles are tuned for this CPU. Others can run only those of floats.
HAS_TILES = "+avx2" in _FEATURES and "+fma" in _FEATURES
#: The words in a register.
_WORDS = 16 if "+avx512bw" in _FEATURES else 8
_HAS_VNNI = ("+avx512vnni" if _WORDS == 16 else "+avxvnni") in _FEATURES
COLUMNS = 2 * _WORDS
#: As many as leave registers for the operands: AVX-512 has 32, and AVX2 has 16.
FLOAT_ROWS = 8 if _WORDS == 16 else 6
INTEGER_ROWS = FLOAT_ROWS if _HAS_VNNI or _WORDS == 16 else 3
#: The words of a row that one turn of the integer loop takes.
INTEGER_STEP = 2
#: The columns of the array that tiles are written to, side by side.
SUMS_WIDTH = 192
#: How many of a panel's rows ahead the loop fetches into the first-level cache.
_STEPS_AHEAD = 8

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_FLOATS = ir.VectorType(ir.FloatType(), _WORDS)
_BYTES, _SHORTS, _INTEGERS = (
    ir.VectorType(ir.IntType(bits), 32 * _WORDS // bits) for bits in (8, 16, 32)
)


def _add_floats(builder: Any, total: Any, inputs: list[Any], weights: list[Any]) -> Any:
    name = f"llvm.fmuladd.v{_WORDS}f32"
    return simd.call(builder, name, _FLOATS, *inputs, *weights, total)


def _add_integers(
    builder: Any, total: Any, inputs: list[Any], weights: list[Any]
) -> Any:
    """Without VNNI, the products are first summed in 16 bits, four to a lane."""
    operands = [
        (builder.bitcast(x, _BYTES), builder.bitcast(weight, _BYTES))
        for x, weight in zip(inputs, weights, strict=True)
    ]
    if _HAS_VNNI:
        for pair in operands:
            name = f"llvm.x86.avx512.vpdpbusd.{32 * _WORDS}"
            total = simd.call(builder, name, _INTEGERS, total, *pair)
        return total
    multiply, widen = {
        8: ("llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd"),
        16: ("llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512"),
    }[_WORDS]
    shorts = builder.add(
        *(simd.call(builder, multiply, _SHORTS, *pair) for pair in operands)
    )
    ones = ir.Constant(_SHORTS, [1] * _SHORTS.count)
    return builder.add(total, simd.call(builder, widen, _INTEGERS, shorts, ones))


@contextmanager
def _loop(builder: Any, stop: Any, step: int) -> Iterator[Any]:
    """A loop of at least one turn that LLVM does not unroll, which would spill registers."""
    before, body, after = (
        builder.block,
        *map(builder.append_basic_block, ["turn", "done"]),
    )
    builder.branch(body)
    builder.position_at_end(body)
    index = builder.phi(_INT64)
    yield index
    following = builder.add(index, _INT64(step))
    index.add_incoming(_INT64(0), before)
    index.add_incoming(following, builder.block)
    branch = builder.cbranch(builder.icmp_signed("<", following, stop), body, after)
    hint = builder.module.add_metadata(["llvm.loop.unroll.disable"])
    # A loop's metadata must start with itself.
    loop = builder.module.add_metadata([builder.module.get_unique_name("loop"), hint])
    loop.operands = loop, hint
    branch.set_metadata("llvm.loop", loop)
    builder.position_at_end(after)


@simd.intrinsic
def multiply_tile(
    _: Any, x: Any, row: Any, column: Any, depth: Any,
    weights: Any, start: Any, ahead: Any, ahead_step: Any, sums: Any, place: Any,
) -> Any:  # fmt: skip
    """Write ``x[row : row + len(sums), column : column + depth] @ panel`` at a column of `sums`.

    The panel is at `start` of the `weights`. Rows past the last repeat it. Each turn also
    fetches weights into the cache: those at `ahead`, which advances by `ahead_step`.
    """
    is_float = x.dtype == types.float32
    vector, add, n_rows, step = (
        (_FLOATS, _add_floats, FLOAT_ROWS, 1)
        if is_float
        else (_INTEGERS, _add_integers, INTEGER_ROWS, INTEGER_STEP)
    )

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _, row, column, depth, _, start, ahead, ahead_step, _, place = arguments
        x, weights, sums = (
            context.make_array(signature.args[i])(context, builder, arguments[i])
            for i in (0, 4, 8)
        )
        height, width = cgutils.unpack_tuple(builder, x.shape)

        def at(pointer: Any, index: Any, times: int = 1, plus: int = 0) -> Any:
            scaled = builder.mul(index, _INT64(times))
            return builder.gep(pointer, [builder.add(scaled, _INT64(plus))])

        def load(pointer: Any) -> Any:
            return builder.load(builder.bitcast(pointer, vector.as_pointer()), align=4)

        def spread(pointer: Any) -> Any:
            one = builder.insert_element(vector(None), builder.load(pointer), _INT32(0))
            return builder.shuffle_vector(one, one, _INTEGERS(None))

        rows, last = [], builder.sub(height, _INT64(1))
        for i in range(n_rows):
            own = simd.call(
                builder, "llvm.smin.i64", _INT64, builder.add(row, _INT64(i)), last
            )
            rows.append(at(at(x.data, column), builder.mul(own, width)))
        totals = [
            cgutils.alloca_once(builder, vector, zfill=True) for _ in range(2 * n_rows)
        ]
        panel, fetched = at(weights.data, start), at(weights.data, ahead)
        with _loop(builder, depth, step) as k:
            simd.emit_prefetch(builder, at(fetched, builder.mul(k, ahead_step)), 2)
            # With AVX-512, the loop outruns the CPU's own prefetching of the panel.
            if _WORDS == 16:
                for line in range(0, step * COLUMNS, _WORDS):
                    soon = at(panel, k, COLUMNS, _STEPS_AHEAD * COLUMNS + line)
                    simd.emit_prefetch(builder, soon)
            halves = [
                [load(at(panel, k, COLUMNS, j * COLUMNS + half)) for j in range(step)]
                for half in (0, _WORDS)
            ]
            for i, pointer in enumerate(rows):
                inputs = [spread(at(pointer, k, 1, j)) for j in range(step)]
                for total, half in zip(totals[2 * i :], halves, strict=False):
                    builder.store(
                        add(builder, builder.load(total), inputs, half), total
                    )
        for i, total in enumerate(map(builder.load, totals)):
            cell = at(sums.data, place, 1, i // 2 * SUMS_WIDTH + i % 2 * _WORDS)
            address = builder.bitcast(cell, _FLOATS.as_pointer())
            builder.store(
                total if is_float else builder.sitofp(total, _FLOATS), address, align=4
            )

    index = types.int64
    return types.void(
        x, index, index, index, weights, index, index, index, sums, index
    ), emit
