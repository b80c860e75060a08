// The arithmetic of atomic stores.
#pragma once

#include "support/dtype.h"

// `to` need not be aligned. Each element rounds once; integers wrap, and NaN wins.
void asc_combine(AscCombine how, AscDType dtype, void *to, const void *from, int64_t count);
