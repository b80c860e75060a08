#pragma once

#include "ir/builder.h"

// Writes softmax and rms_norm out in simpler tile operations, in float32. Rows are scaled by a reciprocal,
// since a division costs the host several times a product.
void asc_cpu_expand_norms(AscBuilder *b, MlirBlock block);
