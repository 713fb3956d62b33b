// From a parameter's tensors to a kernel's job.
#pragma once

#include <ATen/core/Tensor.h>

#include <utility>
#include <vector>

#include "job.h"

namespace opbuilder::adam {

// One parameter's tensors, which must outlive the step. The last three may be null.
// They are borrowed, since counting references would cost more than updating a small tensor.
struct Slot {
  const at::Tensor *param, *grad, *step, *exp_avg, *exp_avg_sq, *max_exp_avg_sq, *master, *copy;
  // Its place among the parameters, for messages and for its noise.
  uint32_t index;
  // Null unless it is a shard.
  const Window* window = nullptr;
};

inline void prefetch(const Slot& slot) {
  for (const at::Tensor* tensor :
       {slot.param, slot.grad, slot.step, slot.exp_avg, slot.exp_avg_sq}) {
    const auto address = reinterpret_cast<uintptr_t>(tensor->unsafeGetTensorImpl());
    for (size_t at = 16; at < sizeof(c10::TensorImpl) + 48; at += 64) {
      __builtin_prefetch(reinterpret_cast<const void*>(address + at));
    }
  }
}

// Whether there is a kernel for this tensor's device, and its memory holds its values.
bool has_kernel(const at::Tensor& tensor);

bool built_with_cuda();

// Throws unless the tensors belong together. Returns whether a kernel can use them where they lie.
bool check_slot(const Slot& slot);

// For a slot that a kernel can use where it lies.
Job make_job(const Slot& slot, bool stochastic_rounding, uint32_t group);

// Throws unless a kernel can read it. For a gradient whose slot has not been checked.
void check_gradient(const at::Tensor& grad, uint32_t index);

// Adds a dense copy to temporaries if it needs one.
Gradient make_gradient(const at::Tensor& grad, std::vector<at::Tensor>& temporaries);

// A slot in which each tensor that is laid out unlike the others gives way to a copy.
class DenseSlot {
 public:
  explicit DenseSlot(const Slot& slot);
  DenseSlot(const DenseSlot&) = delete;
  DenseSlot& operator=(const DenseSlot&) = delete;

  const Slot& slot() const { return slot_; }
  void write_back() const;

 private:
  Slot slot_;
  // Each original, or null if it is only read, and its copy.
  std::vector<std::pair<const at::Tensor*, at::Tensor>> copies_;
};

}  // namespace opbuilder::adam
