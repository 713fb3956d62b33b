// The quick way from a slot to a job. Checking thousands of slots in full takes far longer than a
// GPU takes to update them, and nearly every one differs from the last only in shape and address.
#pragma once

#include <ATen/core/Tensor.h>

#include "job.h"
#include "slots.h"

namespace opbuilder::adam {

// Of a slot that passed every check, and that a kernel can use where it lies.
class Precedent {
 public:
  Precedent(const Slot& slot, const Job& job)
      : job_(job),
        device_(slot.param->device()),
        reals_per_element_(slot.param->is_complex() ? 2 : 1),
        param_(slot.param),
        grad_(slot.grad),
        step_(slot.step),
        exp_avg_(slot.exp_avg),
        exp_avg_sq_(slot.exp_avg_sq),
        max_exp_avg_sq_(slot.max_exp_avg_sq),
        master_(slot.master),
        copy_(slot.copy) {}

  at::Device device() const { return device_; }

  // The job, if the slot is sure to pass as this one did. It lasts until the next call.
  const Job* job_for(const Slot& slot) {
    const c10::TensorImpl& param = *slot.param->unsafeGetTensorImpl();
    const c10::TensorImpl& grad = *slot.grad->unsafeGetTensorImpl();
    const c10::TensorImpl& step = *slot.step->unsafeGetTensorImpl();
    if (!is_of_kind(param, param_) || !param.is_non_overlapping_and_dense()) return nullptr;
    const Shape shape{param.sizes(), param.strides()};
    Arrays& a = job_.arrays;
    if (!is_of_kind(grad, grad_) || !has_shape(grad, shape) || !is_of_kind(step, step_) ||
        step.numel() != 1 || !take(a.exp_avg, slot.exp_avg, exp_avg_, shape) ||
        !take(a.exp_avg_sq, slot.exp_avg_sq, exp_avg_sq_, shape) ||
        !take(a.max_exp_avg_sq, slot.max_exp_avg_sq, max_exp_avg_sq_, shape) ||
        !take(a.master, slot.master, master_, shape) || !take(a.copy, slot.copy, copy_, shape)) {
      return nullptr;
    }
    a.param = data_of(param, param_);
    a.grad = static_cast<const char*>(grad.unsafe_storage().data()) +
             grad.storage_offset() * grad_.element_size;
    a.step = static_cast<float*>(data_of(step, step_));
    a.size = param.numel() * reals_per_element_;
    a.seed = slot.index;
    job_.window = slot.window;
    return &job_;
  }

 private:
  struct Shape {
    c10::IntArrayRef sizes, strides;
  };

  // The dispatch keys tell of layout, subclass, inference mode and implied signs. The deleter
  // tells of copy-on-write memory, which asking for its address would copy.
  struct Kind {
    explicit Kind(const at::Tensor* tensor) {
      if (!tensor) return;
      keys = tensor->key_set(), type = tensor->dtype(), element_size = type.itemsize();
      deleter = deleter_of(*tensor->unsafeGetTensorImpl());
    }
    c10::DispatchKeySet keys;
    caffe2::TypeMeta type;
    c10::DeleterFnPtr deleter = nullptr;
    // Zero where the slot has no such tensor.
    size_t element_size = 0;
  };

  static c10::DeleterFnPtr deleter_of(const c10::TensorImpl& tensor) {
    return tensor.unsafe_storage().data_ptr().get_deleter();
  }

  bool is_of_kind(const c10::TensorImpl& tensor, const Kind& kind) const {
    return tensor.key_set() == kind.keys && tensor.dtype() == kind.type &&
           tensor.device() == device_ && tensor.unsafe_storage() &&
           tensor.unsafe_storage().nbytes() > 0 && deleter_of(tensor) == kind.deleter;
  }

  static bool has_shape(const c10::TensorImpl& tensor, const Shape& shape) {
    const c10::IntArrayRef sizes = tensor.sizes(), strides = tensor.strides();
    if (sizes.size() != shape.sizes.size()) return false;
    for (size_t d = 0; d < sizes.size(); ++d) {
      if (sizes[d] != shape.sizes[d] || strides[d] != shape.strides[d]) return false;
    }
    return true;
  }

  // data_ptr(), less its virtual call.
  static void* data_of(const c10::TensorImpl& tensor, const Kind& kind) {
    return static_cast<char*>(tensor.unsafe_storage().mutable_data()) +
           tensor.storage_offset() * kind.element_size;
  }

  bool take(void*& data, const at::Tensor* tensor, const Kind& kind, const Shape& shape) const {
    if (!tensor) return kind.element_size == 0;
    const c10::TensorImpl& impl = *tensor->unsafeGetTensorImpl();
    if (!is_of_kind(impl, kind) || !has_shape(impl, shape)) return false;
    data = data_of(impl, kind);
    return true;
  }

  Job job_;
  at::Device device_;
  int reals_per_element_;
  Kind param_, grad_, step_, exp_avg_, exp_avg_sq_, max_exp_avg_sq_, master_, copy_;
};

}  // namespace opbuilder::adam
