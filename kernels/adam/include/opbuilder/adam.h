// Adam for C++ callers. docs/adam.md describes the arguments.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <vector>

namespace opbuilder {

struct AdamOptions {
  double lr = 1e-3, beta1 = 0.9, beta2 = 0.999, eps = 1e-8, weight_decay = 0;
  bool decoupled_weight_decay = false, maximize = false, bias_correction = true;
  bool stochastic_rounding = false;
  int64_t first_index = 0;
  std::optional<double> max_grad_norm;
  // Each is a scalar, or undefined.
  at::Tensor grad_norm, grad_scale, found_inf, lr_tensor;
  // Each is empty, or has a tensor for every parameter.
  std::vector<at::Tensor> max_exp_avg_sqs, masters, copies;
};

// One step on every parameter, in place: the kernel of the operator opbuilder::adam_.
void adam_(at::TensorList params, at::TensorList grads, at::TensorList exp_avgs,
           at::TensorList exp_avg_sqs, at::TensorList steps, const AdamOptions& options = {});

}  // namespace opbuilder
