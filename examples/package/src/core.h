#pragma once

#include <ATen/core/Tensor.h>

namespace shapes {

// factor * length^2
at::Tensor area(const at::Tensor& length, double factor);

// How often area() has run. Both modules count here, since they share one library.
int64_t calls();

}  // namespace shapes
