// The CPU kernels. Each works on the elements from begin to end, on the calling thread.
#pragma once

#include <opbuilder/isa.h>

#include "call.h"

namespace opbuilder {

// Writes the sum of the sources, taken in their order, to piece.out. With a residual it goes on to
// the norm, and begin and end are at the starts of rows. It does not read piece.x.
OPBUILDER_ISA_FUNCTION(allreduce_finish,
                       void(const void* const* sources, int count, const allreduce::Piece& piece,
                            int64_t begin, int64_t end));

}  // namespace opbuilder
