// The launcher: checks the tensors of one step, and then hands them to their devices' kernels.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <utility>
#include <vector>

#include "backend.h"
#include "precedent.h"
#include "slots.h"

namespace opbuilder::adam {

struct Options {
  double lr = 0;
  // Where it is defined, it stands for lr, and is read on the device.
  at::Tensor lr_tensor;
  double beta1 = 0, beta2 = 0, eps = 0, weight_decay = 0;
  std::optional<double> max_grad_norm;
  bool decoupled_weight_decay = false, maximize = false, bias_correction = true;
  bool stochastic_rounding = false;
};

// Jobs for slots that follow one precedent. It only reads their tensors, so any thread may fill it.
class Batch {
 public:
  explicit Batch(const Precedent& precedent) : precedent_(precedent) {}

  void reserve(size_t slots) { jobs_.reserve(slots), written_.reserve(slots); }
  // False, with nothing added, if the slot needs a closer look.
  bool add(const Slot& slot);

 private:
  friend class Step;

  Precedent precedent_;
  std::vector<Job> jobs_;
  std::vector<c10::TensorImpl*> written_;
};

// Only run() changes a tensor, and all that can be refused is refused before it does.
class Step {
 public:
  explicit Step(size_t expected_slots) : expected_slots_(expected_slots) {}

  void begin_group(Options options);
  void add(const Slot& slot);
  // Adds a slot only if it is like the last one, and so needs no closer look.
  bool add_if_ordinary(const Slot& slot);
  // The last slot, if it can be a precedent for this group's batches.
  const std::optional<Precedent>& precedent() const { return precedent_; }
  void add(const Batch& batch);
  bool is_all_in_place_on_cpu() const;

  // With no update: divided by grad_scale, which may be undefined. Undefined if there are none.
  static at::Tensor norm_of(at::TensorList grads, const at::Tensor& grad_scale);

  // Each argument is a scalar, or undefined. Returns the norm that clipping went by, if any:
  // grad_norm, or else that of the gradients of all groups that clip.
  at::Tensor run(const at::Tensor& grad_scale, const at::Tensor& found_inf, at::Tensor grad_norm);

 private:
  struct Device {
    at::Device device;
    Backend backend;
    std::vector<Job> jobs;
    // Those that need a dense copy of some tensor, each with its group.
    std::vector<std::pair<Slot, uint32_t>> scattered;
    std::vector<Gradient> clipped;
    std::vector<Settings<double>> settings;
  };

  Device& device_of(at::Device wanted);
  void add_job(Device& device, const Job& job);
  at::Tensor total_norm(const at::Tensor& grad_scale);
  void resolve_settings(Device& device, const at::Tensor& grad_scale, const at::Tensor& found_inf,
                        const at::Tensor& grad_norm);
  template <class T>
  const T* scalar_on(at::Device device, const at::Tensor& scalar, const char* name);

  size_t expected_slots_;
  std::vector<Options> groups_;
  std::vector<Device> devices_;
  std::optional<Precedent> precedent_;
  Device* precedents_device_ = nullptr;
  std::vector<c10::TensorImpl*> written_;
  std::vector<at::Tensor> temporaries_;
};

// The instruction set that the CPU kernels use.
const char* cpu_isa();

}  // namespace opbuilder::adam
