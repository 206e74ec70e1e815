"""Arithmetic on tiles of 6×6 numbers, stored by rows.

A tile on the diagonal is factorised in place as L U, with U's diagonal inverted.
"""

from polhode.runtime.core.jit import primitive

SIDE = 6

subtract_product = primitive("tiles.subtract_product")  # (target, left, right): target -= leftᵀ right.
subtract_thin_product = primitive(
    "tiles.subtract_thin_product"
)  # (target, left, right): The same for two of three rows each.
clear_tile = primitive("tiles.clear_tile")  # (tile)
factorize_tile = primitive("tiles.factorize_tile")  # (tile)
reduce_upper = primitive("tiles.reduce_upper")  # (factors, tile): tile ← L⁻¹ tile.
reduce_lower = primitive("tiles.reduce_lower")  # (factors, tile): tile ← U⁻ᵀ tile.
mirror_upper = primitive("tiles.mirror_upper")  # (factors, upper, lower): `reduce_lower`, if symmetric.
substitute_lower = primitive("tiles.substitute_lower")  # (factors, x): x ← L⁻¹ x.
substitute_upper = primitive("tiles.substitute_upper")  # (factors, x): x ← U⁻¹ x.
subtract_transposed = primitive("tiles.subtract_transposed")  # (target, tile, x): target -= tileᵀ x.
subtract_applied = primitive("tiles.subtract_applied")  # (target, tile, x): target -= tile x.
