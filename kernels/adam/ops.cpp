// torch.ops.opbuilder.adam_, for Python and for C++.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <torch/library.h>

#include "opbuilder/adam.h"
#include "step.h"

namespace opbuilder {

void adam_(at::TensorList params, at::TensorList grads, at::TensorList exp_avgs,
           at::TensorList exp_avg_sqs, at::TensorList steps, const AdamOptions& o) {
  const size_t count = params.size();
  for (const at::TensorList list : {grads, exp_avgs, exp_avg_sqs, steps}) {
    TORCH_CHECK_VALUE(list.size() == count, "there are ", count, " parameters, but a list of ",
                      list.size(), " gradients, moments or steps");
  }
  for (const size_t size : {o.max_exp_avg_sqs.size(), o.masters.size(), o.copies.size()}) {
    TORCH_CHECK_VALUE(size == count || size == 0, "there are ", count,
                      " parameters, but a list of ", size, " maxima, masters or copies");
  }

  adam::Step step(count);
  step.begin_group({o.lr, o.lr_tensor, o.beta1, o.beta2, o.eps, o.weight_decay, o.max_grad_norm,
                    o.decoupled_weight_decay, o.maximize, o.bias_correction,
                    o.stochastic_rounding});
  for (size_t i = 0; i < count; ++i) {
    const auto from = [i](at::TensorList list) -> const at::Tensor* {
      if (list.empty()) return nullptr;
      TORCH_CHECK_VALUE(list[i].defined(), "a tensor of parameter ", i, " is undefined");
      return &list[i];
    };
    step.add({from(params), from(grads), from(steps), from(exp_avgs), from(exp_avg_sqs),
              from(o.max_exp_avg_sqs), from(o.masters), from(o.copies),
              static_cast<uint32_t>(o.first_index + i)});
  }
  step.run(o.grad_scale, o.found_inf, o.grad_norm);
}

namespace {

void adam_operator(at::TensorList params, at::TensorList grads, at::TensorList exp_avgs,
                   at::TensorList exp_avg_sqs, at::TensorList steps, at::TensorList max_exp_avg_sqs,
                   at::TensorList masters, at::TensorList copies, double lr, double beta1,
                   double beta2, double eps, double weight_decay, bool decoupled_weight_decay,
                   bool maximize, bool bias_correction, bool stochastic_rounding,
                   int64_t first_index, c10::optional<double> max_grad_norm,
                   const c10::optional<at::Tensor>& grad_norm,
                   const c10::optional<at::Tensor>& grad_scale,
                   const c10::optional<at::Tensor>& found_inf,
                   const c10::optional<at::Tensor>& lr_tensor) {
  const at::Tensor none;
  adam_(params, grads, exp_avgs, exp_avg_sqs, steps,
        {lr, beta1, beta2, eps, weight_decay, decoupled_weight_decay, maximize, bias_correction,
         stochastic_rounding, first_index,
         max_grad_norm ? std::optional(*max_grad_norm) : std::nullopt, grad_norm.value_or(none),
         grad_scale.value_or(none), found_inf.value_or(none), lr_tensor.value_or(none),
         max_exp_avg_sqs.vec(), masters.vec(), copies.vec()});
}

at::Tensor grad_norm(at::TensorList grads, const c10::optional<at::Tensor>& grad_scale) {
  return adam::Step::norm_of(grads, grad_scale.value_or(at::Tensor()));
}

at::Tensor grad_norm_shape(at::TensorList grads, const c10::optional<at::Tensor>&) {
  return at::empty({}, grads.at(0).options().dtype(at::kDouble));
}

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
  m.impl("adam_", c10::DispatchKey::CompositeExplicitAutograd, TORCH_FN(adam_operator));
  m.impl("adam_", c10::DispatchKey::Meta,
         torch::CppFunction::makeFromBoxedFunction<&drop_arguments>());
  // For a compiled step(), whose groups clip by one norm.
  m.def("_grad_norm(Tensor[] grads, Tensor? grad_scale) -> Tensor");
  m.impl("_grad_norm", c10::DispatchKey::CompositeExplicitAutograd, TORCH_FN(grad_norm));
  m.impl("_grad_norm", c10::DispatchKey::Meta, TORCH_FN(grad_norm_shape));
}

}  // namespace opbuilder
