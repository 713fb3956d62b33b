// The launcher: checks the tensors of one step, and then hands them to their devices' kernels.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <utility>
#include <vector>

#include "backend.h"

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

// One parameter's tensors, which must outlive the step. The last three may be null.
// They are borrowed, since counting references would cost more than updating a small tensor.
struct Slot {
  const at::Tensor *param, *grad, *step, *exp_avg, *exp_avg_sq, *max_exp_avg_sq, *master, *copy;
  // Its place among the parameters, for messages and for its noise.
  uint32_t index;
};

// Only run() changes a tensor, and all that can be refused is refused before it does.
class Step {
 public:
  explicit Step(size_t expected_slots) : expected_slots_(expected_slots) {}

  void begin_group(Options options);
  void add(const Slot& slot);
  bool is_all_on_cpu() const;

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

  Device& device_of(const at::Tensor& tensor);
  at::Tensor total_norm(const at::Tensor& grad_scale);
  void resolve_settings(Device& device, const at::Tensor& grad_scale, const at::Tensor& found_inf,
                        const at::Tensor& grad_norm);
  template <class T>
  const T* scalar_on(at::Device device, const at::Tensor& scalar, const char* name);

  size_t expected_slots_;
  std::vector<Options> groups_;
  std::vector<Device> devices_;
  std::vector<c10::TensorImpl*> written_;
  std::vector<at::Tensor> temporaries_;
};

// Whether there is a kernel for this tensor's device, and its memory holds its values.
bool has_kernel(const at::Tensor& tensor);

bool built_with_cuda();

// The instruction set that the CPU kernels use.
const char* cpu_isa();

}  // namespace opbuilder::adam
