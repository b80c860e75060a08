// A decoded kernel, and the state of one simulated core. All of that state is in the block's memory, so a core
// stops by returning and resumes on any thread.
#pragma once

#include "sim/hazards.h"
#include "sim/sim.h"

typedef struct {
  int64_t offset;     // In bytes: an address in the Unified Buffer, or from the start of an argument.
  int32_t begin, end; // Of a local tensor's buffer. For a global tensor, `begin` is the argument's index.
} AscTensorRef;

// Integers are sign-extended, booleans are 0 or 1, and a pointer is its argument's index. The low bytes are
// always the value as memory holds it, so 16-bit floats are bit patterns.
typedef union {
  AscTensorRef tensor;
  int64_t i;
  float f;
} AscRegister;

// The simulator's own operations, numbered after the IR's.
enum {
  ASC_SIM_MOVE = ASC_OP_COUNT,
  ASC_SIM_JUMP,
  ASC_SIM_JUMP_UNLESS,
  ASC_SIM_ENTER_LOOP,
  ASC_SIM_NEXT_TRIP,
  ASC_SIM_UNSUPPORTED
};
enum { ASC_SIM_MAX_OPERANDS = 11 };

typedef struct {
  uint16_t op;
  uint8_t dtype, result_dtype; // Of the leading operand, and of the result or destination.
  uint8_t operand_count;
  uint8_t choices[2]; // Its attributes, in the table's order.
  AscRelations relations;
  uint32_t result; // A register, or for a jump its target.
  uint32_t operands[ASC_SIM_MAX_OPERANDS];
  const AscSite *site;
} AscInstruction;

struct AscSimProgram {
  const AscPlatform *platform;
  ASC_LIST(AscInstruction) code;
  ASC_LIST(AscRegister) registers; // As a core starts: constants and buffers are filled in.
  ASC_LIST(AscType) parameters;    // In the first registers.
  AscParameterSet shared;          // Arguments that are written, or overlap one that is.
  unsigned pipes;                  // Those that access memory.
  int64_t ub_bytes;
  bool has_barriers;
};

typedef struct AscCore {
  AscBlock *block;
  const AscSimProgram *program;
  const AscInstruction *instruction; // The one that is running.
  AscRegister *registers;
  uint8_t *ub;
  AscHazards hazards;
} AscCore;

static inline AscRegister *asc_core_operand(const AscCore *core, int index) {
  return &core->registers[core->instruction->operands[index]];
}
static inline int64_t asc_core_number(const AscCore *core, int index) { return asc_core_operand(core, index)->i; }

// The functions below return false, or NULL, once they have reported an error.

// access.c
const char *asc_core_instruction_name(const AscCore *core);
bool asc_core_expect_range(AscCore *core, const char *what, int64_t value, int64_t low, int64_t high);
// Checks and records an access to a local operand. `span.first` counts from the tensor's start. Returns that start.
uint8_t *asc_core_local(AscCore *core, int operand, AscSpan span, bool writes, int64_t alignment);

// transfers.c and vector_unit.c
bool asc_core_transfer(AscCore *core);
bool asc_core_vector(AscCore *core);
