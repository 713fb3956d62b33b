#pragma once

#include <cstddef>
#include <sycl/sycl.hpp>

// out = sqrt(x * x + y * y), for n floats that the queue's device can reach.
sycl::event launch_hypot(sycl::queue& queue, const float* x, const float* y, float* out,
                         std::size_t n);
