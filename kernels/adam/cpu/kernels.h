// The CPU kernels. Each works on the elements from begin to end, on the calling thread.
#pragma once

#include <opbuilder/isa.h>

#include "job.h"

namespace opbuilder {

// With begin a multiple of this, no vector straddles a multiple of 2^32, where the noise changes.
constexpr int64_t kAdamAlignment = 64;

OPBUILDER_ISA_FUNCTION(adam_update,
                       void(const adam::Job& job, const adam::Settings<double>& settings,
                            int64_t begin, int64_t end));

// Of the elements times factor.
OPBUILDER_ISA_FUNCTION(adam_sum_of_squares, double(const adam::Gradient& gradient, float factor,
                                                   int64_t begin, int64_t end));

}  // namespace opbuilder
