#include "core.h"

#include <atomic>

namespace shapes {

static std::atomic<int64_t> counter{0};

at::Tensor area(const at::Tensor& length, double factor) {
  ++counter;
  return length.square().mul(factor);
}

int64_t calls() { return counter; }

}  // namespace shapes
