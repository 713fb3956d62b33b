// Reads a large group on several threads. One core takes far longer to fetch thousands of tensors'
// descriptions from memory than a GPU takes to update them.
//
// The caller holds the GIL throughout, so no Python object changes. The helpers only read: they
// count no references, and call nothing that could raise a Python error or run Python code.
#pragma once

#include <array>
#include <exception>
#include <vector>

#include "helpers.h"
#include "readers.h"

namespace opbuilder::adam {

// Neighbouring parameters of a group. Those from `next` on are yet to be added to the batch.
struct alignas(64) Stretch {
  size_t next, end;
  InOrder states;
  Batch batch;
};

class Survey {
 public:
  Survey(const py::list& params, StateKeys keys, uint32_t first_index)
      : params_(params.ptr()), size_(params.size()), keys_(keys), first_index_(first_index) {}

  // On a CPU, the caller must visit each tensor anyway, to hold it.
  bool pays() const {
    const at::Tensor* first = size_ >= kFewest ? tensor_in(param_at(0)) : nullptr;
    return first && first->is_cuda() && SharedWork::count_helpers() > 0;
  }

  // Takes each stretch from `first` on as far as its slots follow the precedent.
  std::vector<Stretch> run(size_t first, InOrder states, const Precedent& precedent) const {
    std::vector<Stretch> stretches;
    stretches.reserve(size_ / kStretch + 1);
    for (size_t i = first; i < size_;) {
      const size_t end = std::min(i + kStretch, size_);
      stretches.push_back({i, end, states, Batch(precedent)});
      for (; i < end; ++i) states.take(param_at(i));
    }
    SharedWork::run(stretches.size(), [&](size_t i) {
      try {
        advance(stretches[i]);
      } catch (const std::exception&) {
        // The caller goes on from there, and so meets the same error.
      }
    });
    return stretches;
  }

 private:
  // Below this, the work is done before a helper wakes.
  static constexpr size_t kFewest = 512;
  static constexpr size_t kStretch = 32;

  PyObject* param_at(size_t i) const { return PyList_GET_ITEM(params_, i); }

  void advance(Stretch& stretch) const {
    // All are read first, so that their cache misses overlap.
    std::array<Slot, kStretch> slots{};
    size_t count = 0;
    for (InOrder states = stretch.states; stretch.next + count < stretch.end; ++count) {
      if (!read(slots[count], stretch.next + count, states)) break;
    }
    stretch.batch.reserve(count);
    for (const Slot& slot : c10::ArrayRef<Slot>(slots.data(), count)) {
      if (slot.grad->defined() && !stretch.batch.add(slot)) return;
      stretch.states.take(param_at(stretch.next++));
    }
  }

  bool read(Slot& slot, size_t i, InOrder& states) const {
    slot.index = first_index_ + i;
    PyObject* const state = states.take(param_at(i));
    if (!read_param(slot, param_at(i))) return false;
    if (!slot.grad->defined()) return true;
    if (!read_state(slot, state, keys_)) return false;
    prefetch(slot);
    return true;
  }

  PyObject* params_;
  size_t size_;
  StateKeys keys_;
  uint32_t first_index_;
};

}  // namespace opbuilder::adam
