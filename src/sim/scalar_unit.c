// The scalar unit of a core: it runs the control flow and the scalar arithmetic, and issues everything else.
#include "sim/core.h"
#include "support/float_formats.h"
#include "support/integers.h"

#include <inttypes.h>

enum { CACHE_LINE = 64, JUMPS_PER_POLL = 256, POISON = 0xff };

static size_t registers_at(void) { return (size_t)asc_round_up(sizeof(AscCore), CACHE_LINE); }
static size_t ub_at(const AscSimProgram *program) {
  return registers_at() + (size_t)asc_round_up((int64_t)(program->registers.count * sizeof(AscRegister)), CACHE_LINE);
}

static void start_core(AscCore *core, const AscSimProgram *program, const AscLaunch *launch) {
  core->program = program;
  core->instruction = program->code.items;
  core->registers = (AscRegister *)((char *)core + registers_at());
  core->ub = (uint8_t *)core + ub_at(program);
  if (program->registers.count)
    memcpy(core->registers, program->registers.items, program->registers.count * sizeof(AscRegister));
  memset(core->ub, POISON, (size_t)program->ub_bytes); // NaN in every float format, and the same on every run.
  asc_hazards_reset(&core->hazards);
  for (size_t i = 0; i < program->parameters.count; i++) {
    AscType type = program->parameters.items[i];
    if (type.kind != ASC_TYPE_SCALAR) continue;
    memcpy(&core->registers[i], launch->arguments[i].data, launch->arguments[i].bytes);
    core->registers[i].i = asc_sign_extend(core->registers[i].i, asc_dtype_bits(type.dtype));
  }
}

static int64_t wrapped(int64_t value, AscDType dtype) {
  return dtype == ASC_I1 ? value & 1 : asc_sign_extend(value, asc_dtype_bits(dtype));
}
static uint64_t zero_extended(int64_t value, AscDType dtype) {
  return (uint64_t)value & ~UINT64_C(0) >> (64 - asc_dtype_bits(dtype));
}

// `exact` is right unless the operands have 64 bits, which wrap without a word.
static int64_t checked(AscCore *core, int64_t exact) {
  AscDType dtype = core->instruction->result_dtype;
  if (dtype == ASC_I64 || (dtype == ASC_I32 && exact == (int32_t)exact)) return exact;
  if (dtype == ASC_I32)
    asc_finding(core->block, ASC_WARNING, "overflow", core->instruction->site,
                "compute in 64 bits: pass a `numpy.int64`, or convert an operand with `.cast(asc.int64)`",
                "int32 arithmetic overflows: %" PRId64 " becomes %" PRId64, exact, wrapped(exact, dtype));
  return wrapped(exact, dtype);
}

static bool relation_holds(AscRelations wanted, bool less, bool equal, bool greater) {
  if (less || equal) return less ? wanted.less : wanted.equal;
  return greater ? wanted.greater : wanted.unordered;
}

static bool compare_integers(const AscInstruction *instruction, int64_t a, int64_t b) {
  bool less = instruction->relations.is_unsigned ? (uint64_t)a < (uint64_t)b : a < b;
  return relation_holds(instruction->relations, less, a == b, true);
}

static bool divide(AscCore *core, int64_t a, int64_t b, int64_t *out_result) {
  if (b == 0) asc_find_division_by_zero(core->block, core->instruction->site);
  else if (core->instruction->op == ASC_OP_REMSI) *out_result = b == -1 ? 0 : a % b;
  else *out_result = checked(core, b == -1 ? asc_wrapping_mul(a, b) : a / b);
  return b != 0;
}

static bool report_unsupported(AscCore *core) {
  const AscInstruction *instruction = ++core->instruction;
  asc_finding(core->block, ASC_ERROR, "unsupported", instruction->site, "convert to a dtype that this chip supports",
              "%s has no such form of `%s` for %s", core->program->platform->name, asc_core_instruction_name(core),
              asc_dtypes[instruction->dtype].name);
  return false;
}

static AscBlockState reach_barrier(AscCore *core) {
  AscBlock *block = core->block;
  const AscPlatform *platform = core->program->platform;
  block->barrier = core->instruction++->site;
  asc_hazards_barrier(&core->hazards, ASC_PIPE_ALL);
  if (block->grid->launch->blocks <= platform->vector_cores) return ASC_BLOCK_AT_BARRIER;
  asc_finding(block, ASC_ERROR, "deadlock", block->barrier, "launch at most one block for each core",
              "`sync_all` waits for all %" PRIu32 " blocks, but %s runs only %" PRIu32 " at a time",
              block->grid->launch->blocks, platform->name, platform->vector_cores);
  return ASC_BLOCK_STOPPED;
}

static bool issue(AscCore *core) {
  const AscInstruction *instruction = core->instruction;
  switch (instruction->op) {
  case ASC_INS_SET_FLAG:
    return asc_hazards_set_flag(core, instruction->choices[0], instruction->choices[1], asc_core_number(core, 0));
  case ASC_INS_WAIT_FLAG:
    return asc_hazards_wait_flag(core, instruction->choices[0], instruction->choices[1], asc_core_number(core, 0));
  case ASC_INS_PIPE_BARRIER: asc_hazards_barrier(&core->hazards, instruction->choices[0]); return true;
  case ASC_SIM_UNSUPPORTED: return report_unsupported(core);
  default: break;
  }
  AscPipe pipe = asc_ops[instruction->op].pipe;
  asc_hazards_start(&core->hazards, pipe);
  return pipe == ASC_PIPE_V ? asc_core_vector(core) : asc_core_transfer(core);
}

// Runs any instruction that does not jump. Returns false after an error.
ASC_INLINE bool execute(AscCore *core, const AscInstruction *in, AscRegister *registers) {
  const AscRegister *a = &registers[in->operands[0]], *b = &registers[in->operands[1]];
  AscRegister *to = &registers[in->result];
  switch (in->op) {
  case ASC_SIM_MOVE: *to = *a; break;
  case ASC_OP_SELECT: *to = a->i ? *b : registers[in->operands[2]]; break;
  case ASC_OP_ADDI: to->i = checked(core, asc_wrapping_add(a->i, b->i)); break;
  case ASC_OP_SUBI: to->i = checked(core, (int64_t)((uint64_t)a->i - (uint64_t)b->i)); break;
  case ASC_OP_MULI: to->i = checked(core, asc_wrapping_mul(a->i, b->i)); break;
  case ASC_OP_DIVSI:
  case ASC_OP_REMSI: return divide(core, a->i, b->i, &to->i);
  case ASC_OP_ANDI: to->i = a->i & b->i; break;
  case ASC_OP_ORI: to->i = a->i | b->i; break;
  case ASC_OP_XORI: to->i = a->i ^ b->i; break;
  case ASC_OP_SHLI: to->i = wrapped((int64_t)((uint64_t)a->i << (b->i & 63)), in->dtype); break;
  case ASC_OP_SHRSI: to->i = a->i >> (b->i & 63); break;
  case ASC_OP_SHRUI: to->i = wrapped((int64_t)(zero_extended(a->i, in->dtype) >> (b->i & 63)), in->dtype); break;
  case ASC_OP_MINSI: to->i = asc_min(a->i, b->i); break;
  case ASC_OP_MAXSI: to->i = asc_max(a->i, b->i); break;
  case ASC_OP_CMPI: to->i = compare_integers(in, a->i, b->i); break;
  case ASC_OP_CMPF: to->i = relation_holds(in->relations, a->f < b->f, a->f == b->f, b->f < a->f); break;
  case ASC_OP_ADDF: to->f = a->f + b->f; break;
  case ASC_OP_SUBF: to->f = a->f - b->f; break;
  case ASC_OP_MULF: to->f = a->f * b->f; break;
  case ASC_OP_DIVF: to->f = a->f / b->f; break;
  case ASC_OP_NEGF: to->f = -a->f; break;
  case ASC_OP_EXTSI: to->i = in->dtype == ASC_I1 ? -a->i : a->i; break;
  case ASC_OP_EXTUI: to->i = (int64_t)zero_extended(a->i, in->dtype); break;
  case ASC_OP_TRUNCI: to->i = wrapped(a->i, in->result_dtype); break;
  case ASC_OP_EXTF: to->f = (in->dtype == ASC_F16 ? asc_f16_to_float : asc_bf16_to_float)((uint16_t)a->i); break;
  case ASC_OP_TRUNCF: to->i = in->result_dtype == ASC_F16 ? asc_float_to_f16(a->f) : asc_float_to_bf16(a->f); break;
  case ASC_OP_SITOFP: to->f = (float)a->i; break;
  case ASC_OP_UITOFP: to->f = (float)zero_extended(a->i, in->dtype); break;
  case ASC_OP_FPTOSI: to->i = a->f >= -0x1p63F && a->f < 0x1p63F ? wrapped((int64_t)a->f, in->result_dtype) : 0; break;
  case ASC_INS_GET_BLOCK_IDX: to->i = core->block->index; break;
  case ASC_INS_GET_BLOCK_NUM: to->i = core->block->grid->launch->blocks; break;
  case ASC_INS_GLOBAL: to->tensor = (AscTensorRef){.begin = (int32_t)a->i}; break;
  case ASC_INS_VIEW:
    to->tensor =
        (AscTensorRef){asc_wrapping_add(a->tensor.offset, asc_wrapping_mul(b->i, asc_dtype_bytes(in->result_dtype))),
                       a->tensor.begin, a->tensor.end};
    break;
  default: return issue(core);
  }
  return true;
}

static AscBlockState run_block(AscBlock *block) {
  AscCore *core = block->memory;
  const AscSimProgram *program = block->grid->program;
  if (!block->is_resumed) start_core(core, program, block->grid->launch);
  core->block = block;
  AscRegister *registers = core->registers;
  unsigned jumps = 0;
  for (const AscInstruction *in = core->instruction;;) {
    core->instruction = in;
    int64_t *first = &registers[in->operands[0]].i;
    bool takes_jump = true;
    switch (in->op) {
    case ASC_OP_RETURN: return asc_hazards_finish(core) ? ASC_BLOCK_FINISHED : ASC_BLOCK_STOPPED;
    case ASC_INS_SYNC_ALL: return reach_barrier(core);
    case ASC_SIM_JUMP: break;
    case ASC_SIM_JUMP_UNLESS: takes_jump = !*first; break;
    case ASC_SIM_ENTER_LOOP: takes_jump = *first >= registers[in->operands[1]].i; break;
    case ASC_SIM_NEXT_TRIP:
      takes_jump =
          !__builtin_add_overflow(*first, registers[in->operands[2]].i, first) && *first < registers[in->operands[1]].i;
      break;
    default:
      if (!execute(core, in, registers)) return ASC_BLOCK_STOPPED;
      takes_jump = false;
    }
    in = takes_jump ? &program->code.items[in->result] : in + 1;
    if (takes_jump && ++jumps % JUMPS_PER_POLL == 0 && asc_block_should_stop(block)) return ASC_BLOCK_STOPPED;
  }
}

void asc_sim_prepare(const AscSimProgram *program, AscGrid *grid) {
  grid->run_block = run_block;
  grid->program = program;
  grid->block_bytes = ub_at(program) + (size_t)program->ub_bytes;
  grid->has_barriers = program->has_barriers;
}
