// What synchronises the tracks of hazards.h. Each function that returns a bool has reported an error if it is false.
#pragma once

#include "sim/core.h"

bool asc_set_flag(AscCore *core, AscPipe from, AscPipe to, int64_t event);
bool asc_wait_flag(AscCore *core, AscPipe from, AscPipe to, int64_t event);
void asc_pipe_barrier(AscCore *core, AscPipe pipe);
void asc_block_barrier(AscHazards *hazards);

// A flag between cores goes from the cube core to all its vector cores, or from all of those to it.
bool asc_cross_set(AscCore *core, AscPipe from, int64_t id);
bool asc_cross_is_set(const AscCore *core, int64_t id); // True too for an id that does not exist.
bool asc_cross_wait(AscCore *core, AscPipe to, int64_t id);

bool asc_expect_flags_down(AscCore *core); // When every core of its block has finished.
