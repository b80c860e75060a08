#include "ir/verify.h"

#include "ir/location.h"

#include <inttypes.h>
#include <string.h>

static bool ASC_PRINTF(4)
    fail(AscDiagnostics *diagnostics, MlirLocation location, const char *kind, const char *format, ...) {
  AscText message = {0};
  va_list arguments;
  va_start(arguments, format);
  asc_text_vformat(&message, format, arguments);
  va_end(arguments);
  asc_report(diagnostics, ASC_ERROR, kind, asc_site_of(location, &diagnostics->arena), NULL,
             asc_text_finish(&message, &diagnostics->arena));
  return false;
}

// For rules that the builder always keeps, so that only hand-written IR can break them.
static bool require(bool condition, MlirOperation op, AscDiagnostics *diagnostics, const char *rule) {
  return condition ||
         fail(diagnostics, mlirOperationGetLocation(op), "ir", "`%s` %s", asc_ops[asc_op_kind(op)].name, rule);
}

bool asc_verify_shape(AscShape shape, MlirLocation location, AscDiagnostics *diagnostics) {
  bool is_positive = shape.rank > 0;
  for (int axis = 0; axis < shape.rank; axis++) is_positive &= shape.dims[axis] > 0;
  if (!is_positive)
    return fail(diagnostics, location, "shape", "a tile's shape needs one or more positive extents, not %s",
                asc_shape_text(shape, &diagnostics->arena));
  if (asc_shape_elements(shape) <= ASC_MAX_TILE_ELEMENTS) return true;
  fail(diagnostics, location, "limit", "a tile of shape %s is past the limit of %d elements",
       asc_shape_text(shape, &diagnostics->arena), ASC_MAX_TILE_ELEMENTS);
  asc_help(diagnostics, "a tile lives in the Unified Buffer; loop over smaller ones");
  return false;
}

bool asc_verify_computed(AscDType dtype, const char *operation, MlirLocation location, AscDiagnostics *diagnostics) {
  if (asc_dtype_in(dtype, ASC_T_COMPUTED)) return true;
  fail(diagnostics, location, "dtype", "`%s` does not take %s, which kernels can only copy", operation,
       asc_dtypes[dtype].name);
  asc_help(diagnostics, "convert the array to %s before the launch", asc_is_float(dtype) ? "float32" : "int64");
  return false;
}

bool asc_verify_dtype(AscOp elementwise, AscDType dtype, MlirLocation location, AscDiagnostics *diagnostics) {
  const char *name = asc_op_short_name(elementwise);
  if (asc_dtype_in(dtype, asc_ops[elementwise].dtypes[0])) return true;
  if (!asc_verify_computed(dtype, name, location, diagnostics)) return false;
  fail(diagnostics, location, "dtype", "`%s` does not take %s", name, asc_dtypes[dtype].name);
  asc_help(diagnostics, "convert with `.to(%s)` first", asc_is_float(dtype) ? "int32" : "float32");
  return false;
}

static bool matches(char letter, AscType type) {
  switch (letter) {
  case 'T': return type.kind == ASC_TYPE_TILE;
  case 's': return type.kind == ASC_TYPE_SCALAR;
  case 'p': return type.kind == ASC_TYPE_POINTER;
  case 'w':
  case 'r': return type.kind == ASC_TYPE_LOCAL;
  case 'W':
  case 'R': return type.kind == ASC_TYPE_GLOBAL;
  case 'm': return type.kind == ASC_TYPE_LOCAL || type.kind == ASC_TYPE_GLOBAL;
  default: return true; // IRDL has checked the i64 operands.
  }
}

static bool verify_signature(MlirOperation op, const AscOpInfo *info, AscDiagnostics *diagnostics) {
  for (int i = 0; info->operands[i] && info->operands[i] != '*'; i++)
    if (!matches(info->operands[i], asc_type_of(asc_operand(op, i))))
      return fail(diagnostics, mlirOperationGetLocation(op), "ir", "`%s` cannot take %s as operand %d", info->name,
                  asc_type_text(asc_type_of(asc_operand(op, i)), &diagnostics->arena), i);
  if (*info->result && !require(matches(*info->result, asc_type_of(asc_result(op, 0))), op, diagnostics,
                                "has a result of the wrong kind"))
    return false;
  for (int i = 0; info->attributes[i]; i++) {
    const char *name = info->attributes[i];
    if ((asc_attribute_choices(asc_ref(name)) ? asc_choice_attribute(op, name) : asc_int_attribute(op, name, -1)) < 0)
      return fail(diagnostics, mlirOperationGetLocation(op), "ir", "`%s` needs a valid `%s` attribute", info->name,
                  name);
  }
  return true;
}

static bool same_type(MlirValue a, MlirValue b) { return mlirTypeEqual(mlirValueGetType(a), mlirValueGetType(b)); }
static bool carries(MlirValue scalar, AscDType dtype) { return asc_dtype_of(scalar) == asc_carrier(dtype); }

static bool verify_elementwise(MlirOperation op, AscOp kind, AscDiagnostics *diagnostics) {
  AscType in = asc_type_of(asc_operand(op, 0)), out = asc_type_of(asc_result(op, 0));
  return require(same_type(asc_operand(op, 0), asc_operand(op, asc_operand_count(op) - 1)), op, diagnostics,
                 "needs operands of one type") &&
         require(asc_shape_equal(in.shape, out.shape) && out.dtype == (asc_is_comparison(kind) ? ASC_I1 : in.dtype), op,
                 diagnostics, "has the wrong result type") &&
         asc_verify_dtype(kind, in.dtype, mlirOperationGetLocation(op), diagnostics);
}

static bool verify_transfer(MlirOperation op, MlirValue tile, AscDiagnostics *diagnostics) {
  return require(asc_operand_count(op) == 3 + 3 * asc_shape_of(tile).rank, op, diagnostics,
                 "needs a base, and an extent, an offset and a limit for each axis") &&
         require(asc_dtype_of(tile) == asc_dtype_of(asc_operand(op, 0)), op, diagnostics,
                 "needs a tile of the pointer's dtype");
}

static bool verify_rearrangement(MlirOperation op, AscOp kind, AscType in, AscType out, AscDiagnostics *diagnostics) {
  AscArena *arena = &diagnostics->arena;
  if (!require(in.dtype == out.dtype, op, diagnostics, "must keep the dtype")) return false;
  if (kind == ASC_TILE_RESHAPE)
    return asc_shape_elements(in.shape) == asc_shape_elements(out.shape) ||
           fail(diagnostics, mlirOperationGetLocation(op), "shape",
                "cannot reshape %s, which has %" PRId64 " elements, to %s, which has %" PRId64,
                asc_shape_text(in.shape, arena), asc_shape_elements(in.shape), asc_shape_text(out.shape, arena),
                asc_shape_elements(out.shape));
  bool fits = in.shape.rank == out.shape.rank;
  for (int axis = 0; fits && axis < in.shape.rank; axis++)
    fits = in.shape.dims[axis] == 1 || in.shape.dims[axis] == out.shape.dims[axis];
  if (fits) return true;
  fail(diagnostics, mlirOperationGetLocation(op), "shape", "cannot broadcast %s to %s", asc_shape_text(in.shape, arena),
       asc_shape_text(out.shape, arena));
  asc_help(diagnostics, "only an axis of extent 1 can be repeated; `expand_dims` adds one");
  return false;
}

static bool verify_reduction(MlirOperation op, AscType in, AscType out, AscDiagnostics *diagnostics) {
  int64_t axis = asc_int_attribute(op, "axis", -1);
  if (!require(axis < in.shape.rank && in.shape.dims[axis] > 1, op, diagnostics, "needs an axis longer than 1"))
    return false;
  in.shape.dims[axis] = 1;
  return require(asc_shape_equal(in.shape, out.shape) && in.dtype == out.dtype, op, diagnostics,
                 "has the wrong result type") &&
         require(asc_dtype_in(in.dtype, ASC_T_INTEGERS | ASC_T_F32), op, diagnostics, "takes integers or float32");
}

static bool verify_cast(MlirOperation op, AscType in, AscType out, AscDiagnostics *diagnostics) {
  MlirLocation location = mlirOperationGetLocation(op);
  int rounding = asc_choice_attribute(op, "rounding");
  if (!asc_verify_computed(in.dtype, "cast", location, diagnostics) ||
      !asc_verify_computed(out.dtype, "cast", location, diagnostics))
    return false;
  if (rounding == ASC_ROUND_ODD && (in.dtype != ASC_F32 || out.dtype != ASC_F16))
    return fail(diagnostics, location, "dtype",
                "rounding to odd exists only from float32 to float16, not from %s to %s", asc_dtypes[in.dtype].name,
                asc_dtypes[out.dtype].name);
  return require(asc_shape_equal(in.shape, out.shape) && in.dtype != out.dtype && in.dtype != ASC_I1 &&
                     out.dtype != ASC_I1 && rounding != ASC_ROUND_NONE,
                 op, diagnostics, "converts between two dtypes of numbers, with a rounding other than NONE");
}

static bool verify_norm(MlirOperation op, AscOp kind, AscType in, AscDiagnostics *diagnostics) {
  MlirLocation location = mlirOperationGetLocation(op);
  if (!asc_verify_computed(in.dtype, asc_op_short_name(kind), location, diagnostics)) return false;
  if (!require(asc_is_float(in.dtype) && same_type(asc_operand(op, 0), asc_result(op, 0)), op, diagnostics,
               "maps a float tile to one of its type"))
    return false;
  if (kind == ASC_TILE_SOFTMAX) return true;
  AscType weights = asc_type_of(asc_operand(op, 1));
  int64_t width = in.shape.dims[in.shape.rank - 1];
  if (asc_shape_elements(weights.shape) != width || weights.shape.dims[weights.shape.rank - 1] != width)
    return fail(diagnostics, location, "shape",
                "rows of %" PRId64 " elements need weights of shape [%" PRId64 "], not %s", width, width,
                asc_shape_text(weights.shape, &diagnostics->arena));
  return asc_verify_computed(weights.dtype, "rms_norm", location, diagnostics) &&
         require(asc_is_float(weights.dtype) && carries(asc_operand(op, 2), ASC_F32), op, diagnostics,
                 "takes float weights and a float32 epsilon");
}

static bool verify_tile_op(MlirOperation op, AscOp kind, AscDiagnostics *diagnostics) {
  if (kind == ASC_TILE_SYNC_ALL) return true;
  if (kind == ASC_TILE_STORE) return verify_transfer(op, asc_operand(op, 1), diagnostics);
  MlirValue result = asc_result(op, 0), first = asc_operand_count(op) ? asc_operand(op, 0) : result;
  AscType in = asc_type_of(first), out = asc_type_of(result);
  if (asc_reduction_step(kind)) return verify_reduction(op, in, out, diagnostics);
  switch (kind) {
  case ASC_TILE_LOAD:
    return verify_transfer(op, result, diagnostics) &&
           require(carries(asc_operand(op, 1), out.dtype), op, diagnostics, "pads with an element of the tile");
  case ASC_TILE_LOAD_SCALAR:
  case ASC_TILE_EXTRACT:
    return asc_verify_computed(in.dtype, "a scalar", mlirOperationGetLocation(op), diagnostics) &&
           require(carries(result, in.dtype) && asc_shape_elements(in.shape) == 1, op, diagnostics,
                   "gives one element");
  case ASC_TILE_FULL: return require(carries(first, out.dtype), op, diagnostics, "takes an element of its result");
  case ASC_TILE_CAST: return verify_cast(op, in, out, diagnostics);
  case ASC_TILE_WHERE:
    return require(in.dtype == ASC_I1 && asc_shape_equal(in.shape, out.shape) &&
                       same_type(asc_operand(op, 1), result) && same_type(asc_operand(op, 2), result),
                   op, diagnostics, "takes a mask and two tiles of the result's type") &&
           asc_verify_computed(out.dtype, "where", mlirOperationGetLocation(op), diagnostics);
  case ASC_TILE_RESHAPE:
  case ASC_TILE_BROADCAST: return verify_rearrangement(op, kind, in, out, diagnostics);
  case ASC_TILE_SOFTMAX:
  case ASC_TILE_RMS_NORM: return verify_norm(op, kind, in, diagnostics);
  default: return require(out.dtype == ASC_I32, op, diagnostics, "gives an i32");
  }
}

// The dtype that an instruction's operand must have, given that of the leading one.
static AscDType operand_dtype(AscOp kind, int index, AscDType leading, AscDType actual) {
  if (kind == ASC_INS_CAST && index == 0) return actual;
  if ((kind == ASC_INS_COMPARE || kind == ASC_INS_COMPARE_SCALAR) && index == 0) return ASC_U8;
  if ((kind == ASC_INS_SELECT || kind == ASC_INS_SELECT_SCALAR) && index == 3) return ASC_U8;
  if (kind == ASC_INS_GATHER && index == 2) return ASC_U32;
  return asc_ops[kind].operands[index] == 's' ? asc_carrier(leading) : leading;
}

// What the chip supports, alignment and bounds are checked when the instruction runs.
static bool verify_instruction(MlirOperation op, AscOp kind, AscDiagnostics *diagnostics) {
  const char *letters = asc_ops[kind].operands;
  AscType out = asc_result_count(op) ? asc_type_of(asc_result(op, 0)) : (AscType){0};
  AscType in =
      asc_operand_count(op) ? asc_type_of(asc_operand(op, asc_leading_operand(kind))) : asc_scalar_type(ASC_I32);
  switch (kind) {
  case ASC_INS_LOCAL:
    return require(out.kind == ASC_TYPE_LOCAL && out.shape.rank, op, diagnostics,
                   "gives a local tensor with a static size") &&
           asc_verify_shape(out.shape, mlirOperationGetLocation(op), diagnostics);
  case ASC_INS_GLOBAL:
    return require(out.kind == ASC_TYPE_GLOBAL && out.dtype == in.dtype, op, diagnostics,
                   "gives a global tensor of the pointer's dtype");
  case ASC_INS_VIEW:
    return require(out.kind == in.kind && (in.kind == ASC_TYPE_LOCAL || out.dtype == in.dtype), op, diagnostics,
                   "stays in its memory, and reinterprets only local tensors");
  case ASC_INS_SET_FLAG:
  case ASC_INS_WAIT_FLAG: {
    int from = asc_choice_attribute(op, "from"), to = asc_choice_attribute(op, "to");
    return require(from != to && from != ASC_PIPE_ALL && to != ASC_PIPE_ALL, op, diagnostics,
                   "joins two different pipes");
  }
  default: break;
  }
  int fixed = (int)strcspn(letters, "*i");
  for (int i = 0; letters[i] && letters[i] != '*'; i++) {
    AscDType actual = asc_dtype_of(asc_operand(op, i));
    if (letters[i] != 'i' && !require(actual == operand_dtype(kind, i, in.dtype, actual), op, diagnostics,
                                      "has operands of mismatched dtypes"))
      return false;
  }
  int tail = asc_operand_count(op) - fixed, tensors = asc_ops[kind].family == ASC_FAMILY_BINARY ? 3 : 2;
  return require(!out.kind || out.dtype == asc_carrier(in.dtype), op, diagnostics, "has the wrong result type") &&
         require(!asc_is_vector_family(kind) || tail == 1 || tail == 2 + 2 * tensors, op, diagnostics,
                 "ends with a count, or with lanes, repeats and strides");
}

static bool verify_type(MlirValue value, AscDiagnostics *diagnostics) {
  AscType type = asc_type_of(value);
  MlirLocation location = mlirValueGetLocation(value);
  if (type.kind == ASC_TYPE_TILE) return asc_verify_shape(type.shape, location, diagnostics);
  bool is_known = type.kind == ASC_TYPE_SCALAR || (type.kind != ASC_TYPE_OTHER && type.dtype != ASC_I1);
  return is_known || fail(diagnostics, location, "ir", "a value has a type that kernels do not support");
}

static bool verify_stock_op(MlirOperation op, AscOp kind, AscDiagnostics *diagnostics) {
  if (kind == ASC_OP_SELECT)
    return require(asc_type_of(asc_operand(op, 0)).kind == ASC_TYPE_SCALAR, op, diagnostics,
                   "takes a scalar condition");
  if (strncmp(asc_ops[kind].name, "arith.", 6) != 0)
    return require(kind != ASC_OP_FUNC, op, diagnostics, "cannot be nested");
  AscType out = asc_type_of(asc_result(op, 0)), in = asc_operand_count(op) ? asc_type_of(asc_operand(op, 0)) : out;
  if (!require(out.kind == ASC_TYPE_SCALAR, op, diagnostics, "works on scalars only")) return false;
  bool is_conversion = kind == ASC_OP_EXTF || kind == ASC_OP_TRUNCF;
  AscDTypeSet allowed = ASC_T_BITS | ASC_T_F32 | (is_conversion ? ASC_T_FLOATS : 0);
  return require(kind == ASC_OP_CONSTANT || (asc_dtype_in(in.dtype, allowed) && asc_dtype_in(out.dtype, allowed)), op,
                 diagnostics, "computes with integers and float32 only");
}

bool asc_verify_op(MlirOperation op, AscDiagnostics *diagnostics) {
  AscOp kind = asc_op_kind(op);
  if (!kind) {
    MlirStringRef name = mlirIdentifierStr(mlirOperationGetName(op));
    return fail(diagnostics, mlirOperationGetLocation(op), "ir", "kernels cannot hold `%.*s`", (int)name.length,
                name.data);
  }
  for (int i = 0; i < asc_result_count(op); i++)
    if (!verify_type(asc_result(op, i), diagnostics)) return false;
  if (!verify_signature(op, &asc_ops[kind], diagnostics)) return false;
  switch (asc_ops[kind].family) {
  case ASC_FAMILY_STOCK: return verify_stock_op(op, kind, diagnostics);
  case ASC_FAMILY_TILE: return verify_tile_op(op, kind, diagnostics);
  case ASC_FAMILY_ELEMENTWISE: return verify_elementwise(op, kind, diagnostics);
  default: return verify_instruction(op, kind, diagnostics);
  }
}

static bool holds_any(MlirBlock block, bool (*is_wanted)(AscOp)) {
  ASC_FOR_EACH_OP (op, block) {
    if (is_wanted(asc_op_kind(op))) return true;
    ASC_FOR_EACH_BLOCK (inner, op)
      if (holds_any(inner, is_wanted)) return true;
  }
  return false;
}

bool asc_is_lowered(MlirOperation kernel) { return holds_any(asc_block(kernel, 0), asc_is_instruction); }

static bool verify_block(MlirBlock block, int depth, AscDiagnostics *diagnostics) {
  MlirLocation location = mlirOperationGetLocation(mlirBlockGetParentOperation(block));
  if (depth > ASC_MAX_NESTING)
    return fail(diagnostics, location, "limit", "loops and branches nest deeper than the limit of %d", ASC_MAX_NESTING);
  if (mlirBlockGetNextInRegion(block).ptr) return fail(diagnostics, location, "ir", "a region must have one block");
  ASC_FOR_EACH_OP (op, block) {
    if (!asc_verify_op(op, diagnostics)) return false;
    ASC_FOR_EACH_BLOCK (inner, op)
      if (!verify_block(inner, depth + 1, diagnostics)) return false;
  }
  return true;
}

bool asc_verify_module(MlirModule module, AscDiagnostics *diagnostics) {
  MlirOperation kernel = asc_module_kernel(module);
  if (asc_op_kind(kernel) != ASC_OP_FUNC || mlirOperationGetNextInBlock(kernel).ptr || !asc_block(kernel, 0).ptr)
    return fail(diagnostics, mlirOperationGetLocation(mlirModuleGetOperation(module)), "ir",
                "expected one `func.func` with a body");
  MlirBlock body = asc_block(kernel, 0);
  if (asc_argument_count(body) > ASC_MAX_PARAMETERS)
    return fail(diagnostics, mlirOperationGetLocation(kernel), "limit",
                "%d run-time parameters are past the limit of %d", asc_argument_count(body), ASC_MAX_PARAMETERS);
  for (int i = 0; i < asc_argument_count(body); i++) {
    AscType type = asc_type_of(mlirBlockGetArgument(body, i));
    bool is_pointer = type.kind == ASC_TYPE_POINTER && type.dtype != ASC_I1 && !type.shape.rank;
    bool is_scalar = type.kind == ASC_TYPE_SCALAR && asc_dtype_in(type.dtype, ASC_T_SIGNED | ASC_T_F32);
    if (!require(is_pointer || is_scalar, kernel, diagnostics, "takes pointers (memref<?xT>), integers and f32"))
      return false;
  }
  return verify_block(body, 0, diagnostics) &&
         require(asc_operand_count(mlirBlockGetTerminator(body)) == 0, kernel, diagnostics, "cannot return a value") &&
         require(!asc_is_lowered(kernel) || !holds_any(body, asc_is_tile_op), kernel, diagnostics,
                 "cannot mix tile operations and instructions");
}
