#include "ir/tiles.h"

static bool expect_matrices(AscBuilder *b, AscType left, AscType right) {
  if (left.shape.rank == 2 && right.shape.rank == 2 && left.shape.dims[1] == right.shape.dims[0]) return true;
  asc_build_error(b, "shape", "cannot multiply %s by %s", asc_shape_text(left.shape, b->arena),
                  asc_shape_text(right.shape, b->arena));
  asc_help(b->diagnostics, "a product takes [M, K] and [K, N]; `.T` swaps the axes, and `reshape` adds or drops one");
  return false;
}

MlirValue asc_build_matmul(AscBuilder *b, MlirValue left, MlirValue right, AscOperand addend, bool hf32) {
  if (!asc_expect_tile(b, left, "matmul") || !asc_expect_tile(b, right, "matmul") ||
      !expect_matrices(b, asc_type_of(left), asc_type_of(right)))
    return ASC_NULL_VALUE;
  AscDType first = asc_dtype_of(left), second = asc_dtype_of(right);
  AscDType dtype = asc_common_dtype(asc_value_operand(left), asc_value_operand(right));
  if (!asc_dtype_in(dtype, ASC_T_MATRICES) || asc_is_float8(first) != asc_is_float8(second)) {
    asc_build_error(b, "dtype", "the cube unit cannot multiply %s by %s", asc_dtypes[first].name,
                    asc_dtypes[second].name);
    asc_help(b->diagnostics, "convert both to float16, bfloat16, float32 or int8, or both to 8-bit floats");
    return ASC_NULL_VALUE;
  }
  if (asc_is_half(dtype) && first != second) dtype = ASC_F32; // Neither holds all of the other.
  if (!asc_is_float8(dtype)) {
    left = asc_build_as(b, left, dtype);
    right = asc_build_as(b, right, dtype);
  }
  AscType type = asc_tile_type(dtype == ASC_I8 ? ASC_I32 : ASC_F32,
                               (AscShape){2, {asc_shape_of(left).dims[0], asc_shape_of(right).dims[1]}});
  if (type.dtype == ASC_I32 && asc_is_float(asc_operand_dtype(addend)))
    return asc_with_help(b,
                         asc_build_error(b, "dtype", "a product of int8 is int32, so what it is added to cannot be %s",
                                         asc_dtypes[asc_operand_dtype(addend)].name),
                         "add it after converting the product with `.to(float32)`");
  MlirValue sums = asc_build_convert(b, addend, type),
            result = asc_build_value(b, ASC_TILE_MATMUL, type, ASC_VALUES(left, right, sums));
  if (result.ptr) asc_set_int_attribute(asc_defining_op(result), "hf32", hf32 && dtype == ASC_F32);
  return asc_checked(b, result);
}
