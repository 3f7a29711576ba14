"""The sums of a linear mixed model, with a patient in each vector lane.

Let A hold a patient's design and values side by side, and Z be its first columns. The residuals are
Ab for some vector b, and their variance is V = I + ZFF'Z' in units of the noise. All that the
likelihood needs is W = A'V⁻¹A and |V|. Both follow from A'A by one Sherman-Morrison step for each
column of F, so the visits themselves are not touched again, and F may be singular.

`products` is A'A by block of patients, entry of the lower triangle and lane. `factors` has an F for
each set of variances, and `vectors` a b for each set and each class that shares it.
"""

from typing import Any

import numpy as np

from trajecta.arrays import Floats, Ints
from trajecta.compiled import inlined, kernel
from trajecta.lanes import LANES, load, multiply_add, pointer_at, splat, store


@kernel
def cross_products(columns: Floats, patient: Ints, patients: int) -> Floats:
    """`columns` is by column and visit."""
    size = len(columns)
    products = np.zeros((-(-patients // LANES), size * (size + 1) // 2, LANES))
    for visit, owner in enumerate(patient):
        block, lane = divmod(owner, LANES)
        for row in range(size):
            for column in range(row + 1):
                product = columns[row, visit] * columns[column, visit]
                products[block, _entry(row, column), lane] += product
    return products


@inlined
def _entry(row: int, column: int) -> int:
    high = max(row, column)
    return (high * (high + 1) >> 1) + min(row, column)


@inlined
def _weigh(products: Any, factor: Any, size: int, effects: int, room: Any) -> tuple[Any, Any]:
    """Where W is, and |V|. `room` holds W and then one column."""
    weighted, determinant, column = products, splat(1.0), _entry(size, 0)
    for step in range(effects):
        for row in range(size):
            total = splat(0.0)
            for at in range(step, effects):
                entry = load(weighted, _entry(row, at))
                total = multiply_add(entry, splat(factor[at * effects + step]), total)
            store(room, column + row, total)
        pivot = splat(1.0)
        for at in range(step, effects):
            pivot = multiply_add(load(room, column + at), splat(factor[at * effects + step]), pivot)
        determinant, inverse, place = determinant * pivot, splat(-1.0) / pivot, 0
        for row in range(size):
            scaled = load(room, column + row) * inverse
            for at in range(row + 1):
                update = multiply_add(scaled, load(room, column + at), load(weighted, place))
                store(room, place, update)
                place += 1
        weighted = room
    return weighted, determinant


@kernel
def squares(
    products: Floats, factors: Floats, vectors: Floats, room: Floats
) -> tuple[Floats, Floats]:
    """-b'Wb / 2 by set, class and patient, and |V| by set and patient."""
    blocks, entries, _ = products.shape
    sets, classes, size = vectors.shape
    effects, spare = factors.shape[1], pointer_at(room.ctypes.data, 0)
    found = np.empty((sets, classes, blocks * LANES))
    determinants = np.empty((sets, 1, blocks * LANES))
    pairs = np.empty((classes, entries))
    for each in range(sets):
        for group in range(classes):
            for row in range(size):
                for at in range(row + 1):
                    pair = vectors[each, group, row] * vectors[each, group, at]
                    pairs[group, _entry(row, at)] = -pair / 2 if row == at else -pair
        factor = pointer_at(factors.ctypes.data, each * effects * effects)
        for block in range(blocks):
            given = pointer_at(products.ctypes.data, block * entries * LANES)
            weighted, determinant = _weigh(given, factor, size, effects, spare)
            store(pointer_at(determinants.ctypes.data, 0), each * blocks + block, determinant)
            for group in range(classes):
                total = splat(0.0)
                for at in range(entries):
                    total = multiply_add(load(weighted, at), splat(pairs[group, at]), total)
                place = (each * classes + group) * blocks + block
                store(pointer_at(found.ctypes.data, 0), place, total)
    return found, determinants


@kernel
def slopes(
    products: Floats, factors: Floats, vectors: Floats, weights: Floats, room: Floats
) -> tuple[Floats, Floats]:
    """With t = Wb, the weighted sums over the patients of t, and of tt' - W for the columns of Z.

    `room` also holds those sums for each class.
    """
    blocks, entries, _ = products.shape
    sets, classes, size = vectors.shape
    effects, spare = factors.shape[1], pointer_at(room.ctypes.data, 0)
    first, count = entries + size, size + _entry(effects, 0)  # of the sums
    of_vectors = np.empty((sets, classes, size))
    of_factors = np.empty((sets, classes, effects, effects))
    for each in range(sets):
        room[first * LANES :] = 0
        factor = pointer_at(factors.ctypes.data, each * effects * effects)
        for block in range(blocks):
            given = pointer_at(products.ctypes.data, block * entries * LANES)
            weighted, _ = _weigh(given, factor, size, effects, spare)
            for group in range(classes):
                place = (each * classes + group) * blocks + block
                weight = load(pointer_at(weights.ctypes.data, 0), place)
                sums = pointer_at(room.ctypes.data, (first + group * count) * LANES)
                for row in range(size):
                    total = splat(0.0)
                    for at in range(size):
                        entry = load(weighted, _entry(row, at))
                        total = multiply_add(entry, splat(vectors[each, group, at]), total)
                    store(spare, entries + row, total)
                    store(sums, row, multiply_add(weight, total, load(sums, row)))
                for row in range(effects):
                    for at in range(row + 1):
                        place = _entry(row, at)
                        product = load(spare, entries + row) * load(spare, entries + at)
                        excess = product - load(weighted, place)
                        total = multiply_add(weight, excess, load(sums, size + place))
                        store(sums, size + place, total)
        for group in range(classes):
            for row in range(size):
                of_vectors[each, group, row] = _sum(room, first + group * count + row)
            for row in range(effects):
                for at in range(effects):
                    place = first + group * count + size + _entry(row, at)
                    of_factors[each, group, row, at] = _sum(room, place)
    return of_vectors, of_factors


@inlined
def _sum(room: Floats, vector: int) -> float:
    total = 0.0
    for lane in range(LANES):
        total += room[vector * LANES + lane]
    return total


def vectors_of_room(size: int, effects: int, classes: int) -> int:
    return _entry(size + 1, 0) + classes * (size + _entry(effects, 0))
