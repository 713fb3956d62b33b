#include "step.h"

#include <c10/core/GradMode.h>

#include <cmath>

#include "overlap.h"

namespace opbuilder::adam {
namespace {

void check_finite(const char* name, double value) {
  TORCH_CHECK_VALUE(std::isfinite(value), name, " must be finite, but is ", value);
}

Backend backend_for([[maybe_unused]] at::Device device) {
#ifdef OPBUILDER_WITH_CUDA
  if (device.is_cuda()) return cuda_backend();
#endif
  return cpu_backend();
}

void note_written(const Slot& slot, std::vector<c10::TensorImpl*>& written) {
  written.push_back(slot.param->unsafeGetTensorImpl());
  if (slot.copy) written.push_back(slot.copy->unsafeGetTensorImpl());
}

}  // namespace

// GCC would otherwise leave torch's accessors as calls, which doubles the time.
[[gnu::flatten]] bool Batch::add(const Slot& slot) {
  const Job* job = precedent_.job_for(slot);
  if (!job) return false;
  jobs_.push_back(*job);
  note_written(slot, written_);
  return true;
}

void Step::begin_group(Options options) {
  if (options.lr_tensor.defined() && options.lr_tensor.is_cpu()) {
    options.lr = std::exchange(options.lr_tensor, {}).item<double>();
  }
  // A schedule may end a little below zero.
  check_finite("lr", options.lr);
  check_finite("weight_decay", options.weight_decay);
  check_finite("eps", options.eps);
  TORCH_CHECK_VALUE(options.eps >= 0, "eps must not be negative, but is ", options.eps);
  for (const double beta : {options.beta1, options.beta2}) {
    TORCH_CHECK_VALUE(beta >= 0 && beta < 1, "betas must be in [0, 1), but one is ", beta);
  }
  TORCH_CHECK_VALUE(options.max_grad_norm.value_or(1) > 0,
                    "max_grad_norm must be positive, but is ", *options.max_grad_norm);
  groups_.push_back(std::move(options));
  precedent_.reset();
}

Step::Device& Step::device_of(at::Device wanted) {
  for (Device& device : devices_) {
    if (device.device == wanted) return device;
  }
  devices_.push_back({wanted, backend_for(wanted), {}, {}, {}, {}});
  devices_.back().jobs.reserve(expected_slots_);
  written_.reserve(expected_slots_);
  return devices_.back();
}

void Step::add_job(Device& device, const Job& job) {
  device.jobs.push_back(job);
  if (groups_.back().max_grad_norm) {
    device.clipped.push_back({job.arrays.grad, job.arrays.size, job.format.grad});
  }
}

[[gnu::flatten]] bool Step::add_if_ordinary(const Slot& slot) {
  const Job* job = precedent_ ? precedent_->job_for(slot) : nullptr;
  if (!job) return false;
  add_job(*precedents_device_, *job);
  note_written(slot, written_);
  return true;
}

void Step::add(const Slot& slot) {
  if (add_if_ordinary(slot)) return;
  precedent_.reset();
  const bool in_place = check_slot(slot);
  Device& device = device_of(slot.param->device());
  const Options& options = groups_.back();
  const auto group = static_cast<uint32_t>(groups_.size() - 1);
  if (in_place) {
    device.jobs.push_back(make_job(slot, options.stochastic_rounding, group));
    precedent_.emplace(slot, device.jobs.back());
    precedents_device_ = &device;
  } else {
    device.scattered.emplace_back(slot, group);
  }
  if (options.max_grad_norm) device.clipped.push_back(make_gradient(*slot.grad, temporaries_));
  note_written(slot, written_);
}

void Step::add(const Batch& batch) {
  Device& device = device_of(batch.precedent_.device());
  for (const Job& job : batch.jobs_) add_job(device, job);
  written_.insert(written_.end(), batch.written_.begin(), batch.written_.end());
}

bool Step::is_all_in_place_on_cpu() const {
  return devices_.size() == 1 && devices_[0].device.is_cpu() && devices_[0].scattered.empty();
}

template <class T>
const T* Step::scalar_on(at::Device device, const at::Tensor& scalar, const char* name) {
  if (!scalar.defined()) return nullptr;
  TORCH_CHECK_VALUE(scalar.numel() == 1, name, " must have one element, not ", scalar.numel());
  const auto type = c10::CppTypeToScalarType<T>::value;
  return static_cast<const T*>(temporaries_.emplace_back(scalar.to(device, type)).const_data_ptr());
}

at::Tensor Step::total_norm(const at::Tensor& grad_scale) {
  at::Tensor total;
  for (const Device& device : devices_) {
    if (device.clipped.empty()) continue;
    const auto* scale = scalar_on<float>(device.device, grad_scale, "grad_scale");
    const at::Tensor norm = device.backend.norm(device.device, device.clipped, scale);
    total = total.defined() ? total.hypot(norm.to(total.device())) : norm;
  }
  return total;
}

at::Tensor Step::norm_of(at::TensorList grads, const at::Tensor& grad_scale) {
  const c10::NoGradGuard no_grad;
  Step step(0);
  uint32_t index = 0;
  for (const at::Tensor& grad : grads) {
    check_gradient(grad, index++);
    step.device_of(grad.device()).clipped.push_back(make_gradient(grad, step.temporaries_));
  }
  return step.total_norm(grad_scale);
}

void Step::resolve_settings(Device& device, const at::Tensor& grad_scale,
                            const at::Tensor& found_inf, const at::Tensor& grad_norm) {
  const auto* scale = scalar_on<float>(device.device, grad_scale, "grad_scale");
  const auto* overflow = scalar_on<float>(device.device, found_inf, "found_inf");
  const auto* norm = scalar_on<double>(device.device, grad_norm, "grad_norm");
  for (const Options& o : groups_) {
    const auto* lr = scalar_on<double>(device.device, o.lr_tensor, "lr");
    device.settings.push_back({o.lr,
                               o.beta1,
                               1 - o.beta1,
                               std::log(o.beta1),
                               o.beta2,
                               1 - o.beta2,
                               std::log(o.beta2),
                               o.eps,
                               o.decoupled_weight_decay ? 0 : o.weight_decay,
                               o.decoupled_weight_decay ? o.weight_decay : 0,
                               o.max_grad_norm.value_or(0),
                               o.maximize,
                               o.bias_correction,
                               {lr, scale, overflow, o.max_grad_norm ? norm : nullptr}});
  }
}

at::Tensor Step::run(const at::Tensor& grad_scale, const at::Tensor& found_inf,
                     at::Tensor grad_norm) {
  const c10::NoGradGuard no_grad;
  if (!grad_norm.defined()) grad_norm = total_norm(grad_scale);
  for (Device& device : devices_) resolve_settings(device, grad_scale, found_inf, grad_norm);

  for (Device& device : devices_) {
    const auto update = [&](c10::ArrayRef<Job> jobs) {
      if (!jobs.empty()) device.backend.update(device.device, jobs, device.settings);
    };
    const std::vector<Job> overlapping = take_overlapping(device.jobs);
    update(device.jobs);
    for (const Job& job : overlapping) update(job);
    for (const auto& [slot, group] : device.scattered) {
      const DenseSlot dense(slot);
      update(make_job(dense.slot(), groups_[group].stochastic_rounding, group));
      dense.write_back();
    }
  }
  // So that autograd refuses a graph that saved the old values.
  for (c10::TensorImpl* tensor : written_) tensor->bump_version();
  return grad_norm;
}

}  // namespace opbuilder::adam
