#include "cpu/codegen.h"
#include "ir/location.h"

#include <string.h>

enum { MOST_LANES = 128 };

LLVMTypeRef asc_llvm_type(const AscCodegen *g, AscDType dtype) {
  return dtype == ASC_F32 ? LLVMFloatTypeInContext(g->context) : asc_llvm_int(g, asc_dtype_bits(dtype));
}

static bool is_vector(LLVMTypeRef type) { return LLVMGetTypeKind(type) == LLVMVectorTypeKind; }

LLVMTypeRef asc_llvm_shaped_like(Llvm model, LLVMTypeRef element) {
  return is_vector(LLVMTypeOf(model)) ? LLVMVectorType(element, LLVMGetVectorSize(LLVMTypeOf(model))) : element;
}

static Llvm repeat_constant(LLVMTypeRef type, Llvm element) {
  if (!is_vector(type)) return element;
  Llvm elements[MOST_LANES];
  for (unsigned i = 0; i < LLVMGetVectorSize(type); i++) elements[i] = element;
  return LLVMConstVector(elements, LLVMGetVectorSize(type));
}

Llvm asc_llvm_bits(LLVMTypeRef type, int64_t value) {
  LLVMTypeRef element = is_vector(type) ? LLVMGetElementType(type) : type;
  return repeat_constant(
      type, LLVMConstInt(element, (uint64_t)value & ~UINT64_C(0) >> (64 - LLVMGetIntTypeWidth(element)), false));
}

Llvm asc_llvm_constant(LLVMTypeRef type, double value) {
  LLVMTypeRef element = is_vector(type) ? LLVMGetElementType(type) : type;
  return LLVMGetTypeKind(element) == LLVMIntegerTypeKind ? asc_llvm_bits(type, (int64_t)value)
                                                         : repeat_constant(type, LLVMConstReal(element, value));
}

Llvm asc_llvm_splat(AscCodegen *g, Llvm scalar, unsigned lanes) {
  Llvm one = LLVMBuildInsertElement(g->ir, LLVMGetPoison(LLVMVectorType(LLVMTypeOf(scalar), 1)), scalar,
                                    asc_llvm_index(g, 0), "");
  return LLVMBuildShuffleVector(g->ir, one, one, LLVMConstNull(LLVMVectorType(asc_llvm_int(g, 32), lanes)), "");
}

Llvm asc_llvm_shuffle(AscCodegen *g, Llvm low, Llvm high, unsigned first, unsigned count) {
  Llvm picks[MOST_LANES];
  unsigned last = 2 * LLVMGetVectorSize(LLVMTypeOf(low)) - 1;
  for (unsigned i = 0; i < count; i++)
    picks[i] = asc_llvm_bits(asc_llvm_int(g, 32), first + i < last ? first + i : last);
  return LLVMBuildShuffleVector(g->ir, low, high, LLVMConstVector(picks, count), "");
}

Llvm asc_llvm_intrinsic(AscCodegen *g, const char *name, bool is_overloaded, Llvm *arguments, unsigned count) {
  LLVMTypeRef type = LLVMTypeOf(arguments[0]);
  Llvm function =
      LLVMGetIntrinsicDeclaration(g->module, LLVMLookupIntrinsicID(name, strlen(name)), &type, is_overloaded);
  return LLVMBuildCall2(g->ir, LLVMGlobalGetValueType(function), function, arguments, count, "");
}

Llvm asc_llvm_call(AscCodegen *g, const char *intrinsic, Llvm a, Llvm b, Llvm c) {
  return asc_llvm_intrinsic(g, intrinsic, true, (Llvm[]){a, b, c}, 1U + (b != NULL) + (c != NULL));
}

Llvm asc_llvm_offset(AscCodegen *g, Llvm pointer, Llvm bytes) {
  return LLVMBuildGEP2(g->ir, asc_llvm_int(g, 8), pointer, &bytes, 1, "");
}

void asc_llvm_bypass_cache(AscCodegen *g, Llvm store) {
  LLVMMetadataRef one = LLVMValueAsMetadata(asc_llvm_bits(asc_llvm_int(g, 32), 1));
  LLVMSetAlignment(store, ASC_BYPASS_ALIGNMENT);
  LLVMSetMetadata(store, LLVMGetMDKindIDInContext(g->context, "nontemporal", strlen("nontemporal")),
                  LLVMMetadataAsValue(g->context, LLVMMDNodeInContext2(g->context, &one, 1)));
}

void asc_llvm_set_member(AscCodegen *g, Llvm object, size_t offset, Llvm value) {
  LLVMBuildStore(g->ir, value, asc_llvm_offset(g, object, asc_llvm_index(g, (int64_t)offset)));
}

Llvm asc_llvm_stack(AscCodegen *g, LLVMTypeRef type) { return LLVMBuildAlloca(g->prologue, type, ""); }

static Llvm private_constant(AscCodegen *g, Llvm contents) {
  Llvm global = LLVMAddGlobal(g->module, LLVMTypeOf(contents), "");
  LLVMSetInitializer(global, contents);
  LLVMSetGlobalConstant(global, true);
  LLVMSetLinkage(global, LLVMPrivateLinkage);
  return global;
}

Llvm asc_llvm_string(AscCodegen *g, const char *text) {
  return text ? private_constant(g, LLVMConstStringInContext2(g->context, text, strlen(text), false))
              : LLVMConstNull(asc_llvm_pointer(g));
}

static Llvm site_constant(AscCodegen *g, const AscSite *site) {
  if (!site) return LLVMConstNull(asc_llvm_pointer(g));
  LLVMTypeRef i32 = asc_llvm_int(g, 32);
  Llvm members[] = {asc_llvm_string(g, site->file),   asc_llvm_string(g, site->source),
                    site_constant(g, site->caller),   asc_llvm_bits(i32, site->line),
                    asc_llvm_bits(i32, site->column), asc_llvm_bits(i32, site->end_column)};
  _Static_assert(offsetof(AscSite, end_column) == 3 * sizeof(void *) + 2 * sizeof(int32_t),
                 "`members` follows AscSite");
  return private_constant(g, LLVMConstStructInContext(g->context, members, ASC_COUNT_OF(members), false));
}

Llvm asc_call_helper(AscCodegen *g, AscCpuHelperId helper, MlirOperation at, Llvm data, Llvm tile) {
  LLVMTypeRef pointer = asc_llvm_pointer(g), parameters[] = {pointer, pointer, pointer, pointer};
  Llvm site = site_constant(g, at.ptr ? asc_site_of(mlirOperationGetLocation(at), g->arena) : NULL),
       null = LLVMConstNull(pointer);
  Llvm callee = LLVMBuildLoad2(g->ir, pointer,
                               asc_llvm_offset(g, g->helpers, asc_llvm_index(g, helper * (int64_t)sizeof(void *))), "");
  return LLVMBuildCall2(g->ir, LLVMFunctionType(asc_llvm_int(g, 32), parameters, 4, false), callee,
                        (Llvm[]){g->block, site, data ? data : null, tile ? tile : null}, 4, "");
}

LLVMBasicBlockRef asc_begin_rare(AscCodegen *g, Llvm condition) {
  LLVMBasicBlockRef rare = asc_llvm_block(g), after = asc_llvm_block(g);
  LLVMTypeRef i32 = asc_llvm_int(g, 32);
  LLVMMetadataRef weights[] = {LLVMMDStringInContext2(g->context, "branch_weights", strlen("branch_weights")),
                               LLVMValueAsMetadata(asc_llvm_bits(i32, 1)),
                               LLVMValueAsMetadata(asc_llvm_bits(i32, 1000))};
  LLVMSetMetadata(LLVMBuildCondBr(g->ir, condition, rare, after),
                  LLVMGetMDKindIDInContext(g->context, "prof", strlen("prof")),
                  LLVMMetadataAsValue(g->context, LLVMMDNodeInContext2(g->context, weights, ASC_COUNT_OF(weights))));
  LLVMPositionBuilderAtEnd(g->ir, rare);
  return after;
}

void asc_continue_in(AscCodegen *g, LLVMBasicBlockRef block) {
  if (!LLVMGetBasicBlockTerminator(LLVMGetInsertBlock(g->ir))) LLVMBuildBr(g->ir, block);
  LLVMPositionBuilderAtEnd(g->ir, block);
}

AscHeld asc_new_variable(AscCodegen *g, LLVMTypeRef type) {
  if (!g->has_barriers) return (AscHeld){.type = type, .slot = asc_llvm_stack(g, type)};
  g->memory_bytes += sizeof(int64_t);
  return (AscHeld){.type = type, .offset = g->memory_bytes - (int64_t)sizeof(int64_t)};
}

static Llvm address_of(AscCodegen *g, AscHeld held) {
  return held.slot ? held.slot : asc_llvm_offset(g, g->memory, asc_llvm_index(g, held.offset));
}

void asc_set(AscCodegen *g, AscHeld variable, Llvm value) { LLVMBuildStore(g->ir, value, address_of(g, variable)); }
Llvm asc_get(AscCodegen *g, AscHeld held) {
  return held.value ? held.value : LLVMBuildLoad2(g->ir, held.type, address_of(g, held), "");
}

AscHeld asc_hold(AscCodegen *g, Llvm value) {
  if (!g->has_barriers || LLVMIsConstant(value)) return (AscHeld){.type = LLVMTypeOf(value), .value = value};
  AscHeld held = asc_new_variable(g, LLVMTypeOf(value));
  asc_set(g, held, value);
  return held;
}

Llvm asc_scalar(AscCodegen *g, MlirValue value) {
  return asc_get(g, *(const AscHeld *)asc_map_get(&g->scalars, value.ptr));
}
