#include "slots.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/ops/empty_like.h>
#include <c10/core/InferenceMode.h>

namespace opbuilder::adam {
namespace {

#ifdef OPBUILDER_WITH_CUDA
constexpr bool kWithCuda = true;
#else
constexpr bool kWithCuda = false;
#endif

// A complex number is two reals, as in torch's Adam.
DType dtype_of(const at::Tensor& tensor) {
  switch (tensor.scalar_type()) {
    case at::kFloat:
    case at::kComplexFloat:
      return DType::kFloat32;
    case at::kBFloat16:
      return DType::kBFloat16;
    case at::kHalf:
    case at::kComplexHalf:
      return DType::kFloat16;
    case at::kDouble:
    case at::kComplexDouble:
      return DType::kFloat64;
    default:
      return DType::kNone;
  }
}

int64_t count_reals(const at::Tensor& tensor) {
  return tensor.numel() * (tensor.is_complex() ? 2 : 1);
}

// Whether its values fill one range of memory, with no sign or zero that is only implied.
bool is_dense(const at::Tensor& tensor) {
  constexpr c10::DispatchKeySet kImplied(
      {c10::DispatchKey::Negative, c10::DispatchKey::Conjugate, c10::DispatchKey::ZeroTensor});
  return !tensor.key_set().has_any(kImplied) && tensor.is_non_overlapping_and_dense();
}

// For two tensors of one shape, of which the second is dense.
bool is_laid_out_like(const at::Tensor& tensor, const at::Tensor& model) {
  if (!is_dense(tensor)) return false;
  if (tensor.numel() == 0) return true;
  const auto sizes = model.sizes(), strides = tensor.strides(), wanted = model.strides();
  for (size_t d = 0; d < sizes.size(); ++d) {
    if (sizes[d] > 1 && strides[d] != wanted[d]) return false;
  }
  return true;
}

enum Access { kRead, kWritten };

// Returns whether the tensor is dense, and laid out like the parameter.
bool check_operand(const Slot& slot, const at::Tensor& tensor, const char* name, Access access) {
  const at::Tensor& param = *slot.param;
  const uint32_t i = slot.index;
  TORCH_CHECK(tensor.layout() == at::kStrided, "Adam does not support sparse ", name,
              "s, and parameter ", i, " has one");
  TORCH_CHECK(tensor.device() == param.device(), "parameter ", i, " is on ", param.device(),
              ", but its ", name, " is on ", tensor.device());
  TORCH_CHECK(has_kernel(tensor), "Adam has no kernel for the ", name, " of parameter ", i,
              ", which is a tensor subclass or on ", tensor.device());
  TORCH_CHECK(tensor.sizes() == param.sizes(), "parameter ", i, " has the shape ", param.sizes(),
              ", but its ", name, " has ", tensor.sizes());
  TORCH_CHECK(dtype_of(tensor) != DType::kNone && tensor.is_complex() == param.is_complex(), "the ",
              name, " of parameter ", i, " cannot be of type ", tensor.scalar_type());
  TORCH_CHECK(tensor.numel() == 0 || tensor._is_zerotensor() ||
                  tensor.unsafeGetTensorImpl()->unsafe_storage().nbytes() > 0,
              "the ", name, " of parameter ", i, " has no memory, since its storage was freed");
  if (is_laid_out_like(tensor, param)) return true;
  TORCH_CHECK(access == kRead || at::has_internal_overlap(tensor) != at::MemOverlap::Yes, "the ",
              name, " of parameter ", i, " cannot be written, since its elements share memory");
  return false;
}

void check_not_frozen(const Slot& slot, const at::Tensor& tensor, const char* name) {
  TORCH_CHECK(!tensor.is_inference() || c10::InferenceMode::is_enabled(), "the ", name,
              " of parameter ", slot.index, " was made in inference mode, and cannot be updated");
}

void* data_of(const at::Tensor* tensor) { return tensor ? tensor->data_ptr() : nullptr; }

}  // namespace

bool built_with_cuda() { return kWithCuda; }

bool has_kernel(const at::Tensor& tensor) {
  const bool known_device = tensor.is_cpu() || (kWithCuda && tensor.is_cuda());
  constexpr c10::DispatchKeySet kWrapped(
      {c10::DispatchKey::Python, c10::DispatchKey::Functionalize, c10::DispatchKey::NestedTensor});
  return known_device && !tensor.key_set().has_any(kWrapped) &&
         tensor.unsafeGetTensorImpl()->unsafe_storage();
}

bool check_slot(const Slot& slot) {
  const at::Tensor& param = *slot.param;
  const uint32_t i = slot.index;
  bool in_place = check_operand(slot, param, "value", kWritten);
  const auto check = [&](const at::Tensor* tensor, const char* name, Access access) {
    if (tensor) in_place &= check_operand(slot, *tensor, name, access);
  };
  check(slot.grad, "gradient", kRead);
  check(slot.exp_avg, "exp_avg", kWritten);
  check(slot.exp_avg_sq, "exp_avg_sq", kWritten);
  check(slot.max_exp_avg_sq, "max_exp_avg_sq", kWritten);
  check(slot.master, "master weight", kWritten);
  check(slot.copy, "copy", kWritten);
  check_not_frozen(slot, param, "value");
  for (const at::Tensor* moment : {slot.exp_avg_sq, slot.max_exp_avg_sq}) {
    TORCH_CHECK(!moment || moment->dtype() == slot.exp_avg->dtype(), "the moments of parameter ", i,
                " differ in type");
  }
  if (slot.master) {
    TORCH_CHECK(is_16_bit(dtype_of(param)) && dtype_of(*slot.master) == DType::kFloat32,
                "a master weight is the float32 form of a 16-bit one, but parameter ", i, " is ",
                param.scalar_type(), " with a master of ", slot.master->scalar_type());
  }
  if (slot.copy) {
    check_not_frozen(slot, *slot.copy, "copy");
    TORCH_CHECK(is_16_bit(dtype_of(*slot.copy)), "the copy of parameter ", i,
                " must be float16 or bfloat16, not ", slot.copy->scalar_type());
  }
  const at::Tensor& step = *slot.step;
  TORCH_CHECK(step.scalar_type() == at::kFloat && step.numel() == 1 &&
                  step.device() == param.device() && has_kernel(step),
              "the step of parameter ", i, " must be one float32 on ", param.device());
  return in_place;
}

Job make_job(const Slot& slot, bool stochastic_rounding, uint32_t group) {
  Format format{dtype_of(*slot.param), dtype_of(*slot.grad), dtype_of(*slot.exp_avg)};
  if (slot.copy) format.copy = dtype_of(*slot.copy);
  format.amsgrad = slot.max_exp_avg_sq != nullptr;
  format.master = slot.master != nullptr;
  format.stochastic = stochastic_rounding &&
                      (is_16_bit(format.state) || (is_16_bit(format.param) && !format.master));
  return {{data_of(slot.param), slot.grad->const_data_ptr(), data_of(slot.exp_avg),
           data_of(slot.exp_avg_sq), data_of(slot.max_exp_avg_sq), data_of(slot.master),
           data_of(slot.copy), static_cast<float*>(data_of(slot.step)), count_reals(*slot.param),
           slot.index},
          format,
          group,
          slot.window};
}

void check_gradient(const at::Tensor& grad, uint32_t index) {
  Slot slot{};
  slot.param = &grad;
  slot.index = index;
  check_operand(slot, grad, "gradient", kRead);
}

Gradient make_gradient(const at::Tensor& grad, std::vector<at::Tensor>& temporaries) {
  const at::Tensor& dense =
      is_dense(grad) ? grad : temporaries.emplace_back(at::empty_like(grad).copy_(grad.detach()));
  return {dense.const_data_ptr(), count_reals(dense), dtype_of(dense)};
}

DenseSlot::DenseSlot(const Slot& slot) : slot_(slot) {
  const auto fields = {&slot_.param,          &slot_.grad,   &slot_.exp_avg, &slot_.exp_avg_sq,
                       &slot_.max_exp_avg_sq, &slot_.master, &slot_.copy};
  copies_.reserve(fields.size());
  for (const at::Tensor** field : fields) {
    const at::Tensor* original = *field;
    if (!original || is_laid_out_like(*original, *slot_.param)) continue;
    at::Tensor copy = at::empty_like(*slot_.param, original->scalar_type());
    copy.copy_(*original);
    *field = &copies_.emplace_back(field == &slot_.grad ? nullptr : original, copy).second;
  }
}

void DenseSlot::write_back() const {
  for (const auto& [original, copy] : copies_) {
    if (original) original->copy_(copy);
  }
}

}  // namespace opbuilder::adam
