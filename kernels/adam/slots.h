// From a parameter's tensors to a kernel's job.
#pragma once

#include "step.h"

namespace opbuilder::adam {

// Throws unless the tensors belong together. Returns whether a kernel can use them where they lie.
bool check_slot(const Slot& slot);

// Fetches what check_slot() will read a few slots later. With thousands, it mostly waits for that.
void prefetch_ahead(c10::ArrayRef<Slot> slots, size_t current);

// For a slot that a kernel can use where it lies.
Job make_job(const Slot& slot, bool stochastic_rounding, uint32_t group);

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
