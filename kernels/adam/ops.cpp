// torch.ops.opbuilder.adam_, for Python and for C++.
#include "opbuilder/adam.h"

#include <torch/library.h>

#include "step.h"

namespace opbuilder {

void adam_(at::TensorList params, at::TensorList grads, at::TensorList exp_avgs,
           at::TensorList exp_avg_sqs, at::TensorList steps, at::TensorList max_exp_avg_sqs,
           at::TensorList masters, at::TensorList copies, double lr, double beta1, double beta2,
           double eps, double weight_decay, bool decoupled_weight_decay, bool maximize,
           bool bias_correction, bool stochastic_rounding, int64_t first_index,
           c10::optional<double> max_grad_norm, const c10::optional<at::Tensor>& grad_norm,
           const c10::optional<at::Tensor>& grad_scale, const c10::optional<at::Tensor>& found_inf,
           const c10::optional<at::Tensor>& lr_tensor) {
  const size_t count = params.size();
  for (const at::TensorList list : {grads, exp_avgs, exp_avg_sqs, steps}) {
    TORCH_CHECK_VALUE(list.size() == count, "there are ", count, " parameters, but a list of ",
                      list.size(), " gradients, moments or steps");
  }
  for (const at::TensorList list : {max_exp_avg_sqs, masters, copies}) {
    TORCH_CHECK_VALUE(list.size() == count || list.empty(), "there are ", count,
                      " parameters, but a list of ", list.size(), " maxima, masters or copies");
  }
  const auto or_undefined = [](const auto& tensor) { return tensor.value_or(at::Tensor()); };

  adam::Step step(count);
  step.begin_group({lr, or_undefined(lr_tensor), beta1, beta2, eps, weight_decay,
                    max_grad_norm ? std::optional(*max_grad_norm) : std::nullopt,
                    decoupled_weight_decay, maximize, bias_correction, stochastic_rounding});
  for (size_t i = 0; i < count; ++i) {
    const auto optional = [i](at::TensorList list) { return list.empty() ? nullptr : &list[i]; };
    step.add({&params[i], &grads[i], &steps[i], &exp_avgs[i], &exp_avg_sqs[i],
              optional(max_exp_avg_sqs), optional(masters), optional(copies),
              static_cast<uint32_t>(first_index + i)});
  }
  step.run(or_undefined(grad_scale), or_undefined(found_inf), or_undefined(grad_norm));
}

namespace {

// There is no output to describe.
void drop_arguments(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
  torch::jit::drop(*stack, op.schema().arguments().size());
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(opbuilder, m) {
  m.def(
      "adam_(Tensor(a!)[] params, Tensor[] grads, Tensor(b!)[] exp_avgs, Tensor(c!)[] exp_avg_sqs, "
      "Tensor(d!)[] steps, Tensor(e!)[] max_exp_avg_sqs, Tensor(f!)[] masters, "
      "Tensor(g!)[] copies, *, float lr=0.001, float beta1=0.9, float beta2=0.999, "
      "float eps=1e-08, float weight_decay=0.0, bool decoupled_weight_decay=False, "
      "bool maximize=False, bool bias_correction=True, bool stochastic_rounding=False, "
      "int first_index=0, float? max_grad_norm=None, Tensor? grad_norm=None, "
      "Tensor? grad_scale=None, Tensor? found_inf=None, Tensor? lr_tensor=None) -> ()");
  m.impl("adam_", c10::DispatchKey::CompositeExplicitAutograd, TORCH_FN(adam_));
  m.impl("adam_", c10::DispatchKey::Meta, torch::CppFunction::makeFromBoxedFunction<&drop_arguments>());
}

}  // namespace opbuilder
