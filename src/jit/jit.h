// LLVM IR to machine code for this host, and that code into the process. One thread at a time.
#pragma once

#include "support/diagnostics.h"

#include <llvm-c/Types.h>

typedef struct {
  const char *cpu, *features; // As LLVM names them.
  int vector_bits;
  bool converts_float16;
} AscHost;

typedef struct {
  const void *data;
  size_t size;
} AscBytes;

typedef struct AscJit AscJit;
typedef struct AscLoadedCode AscLoadedCode;
typedef void (*AscEntryPoint)(void);

// Cheap: LLVM starts when it is first needed.
AscJit *asc_jit_create(void);
void asc_jit_destroy(AscJit *jit);
// OPENASC_CPU may name an x86-64 level below the host's, to run what older machines would.
const AscHost *asc_jit_host(AscJit *jit);

// Optimises `module`, and gives an object file that lives in `arena`.
bool asc_jit_compile(AscJit *jit, LLVMModuleRef module, AscArena *arena, AscDiagnostics *diagnostics,
                     AscBytes *out_object);
// Objects that define one `symbol` must be the same code: it is loaded once, and counted. NULL on failure.
AscLoadedCode *asc_jit_load(AscJit *jit, AscBytes object, const char *symbol, AscDiagnostics *diagnostics);
AscEntryPoint asc_loaded_entry(const AscLoadedCode *code);
void asc_jit_unload(AscJit *jit, AscLoadedCode *code);
