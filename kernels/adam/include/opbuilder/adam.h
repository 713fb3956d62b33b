// Adam for C++ callers. docs/adam.md describes the arguments.
#pragma once

#include <ATen/core/Tensor.h>

namespace opbuilder {

// One step on every parameter, in place. It is the kernel of the operator opbuilder::adam_.
void adam_(at::TensorList params, at::TensorList grads, at::TensorList exp_avgs,
           at::TensorList exp_avg_sqs, at::TensorList steps, at::TensorList max_exp_avg_sqs = {},
           at::TensorList masters = {}, at::TensorList copies = {}, double lr = 1e-3,
           double beta1 = 0.9, double beta2 = 0.999, double eps = 1e-8, double weight_decay = 0,
           bool decoupled_weight_decay = false, bool maximize = false, bool bias_correction = true,
           bool stochastic_rounding = false, int64_t first_index = 0,
           c10::optional<double> max_grad_norm = {}, const c10::optional<at::Tensor>& grad_norm = {},
           const c10::optional<at::Tensor>& grad_scale = {},
           const c10::optional<at::Tensor>& found_inf = {},
           const c10::optional<at::Tensor>& lr_tensor = {});

}  // namespace opbuilder
