// Torch's own fallback raises when the backward is traced, which torch.compile does along with
// the forward. Here the backward is an operator that can be traced, and raises when it runs.
#include "gradients.h"

#include <ATen/core/LegacyTypeDispatch.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/custom_function.h>

namespace opbuilder::allreduce {
namespace {

using torch::autograd::AutogradContext;
using torch::autograd::variable_list;

at::Tensor no_gradient(const at::Tensor&, const at::Tensor&, std::string name) {
  TORCH_CHECK(false, "derivative for ", name, " is not implemented");
}

at::Tensor no_gradient_shape(const at::Tensor&, const at::Tensor& input, std::string) {
  return at::empty_symint(input.sym_sizes(), input.options());
}

struct Outcome {
  std::string name;
  variable_list results;
};

// Ties finished results to the inputs that want a gradient.
struct Refusal : torch::autograd::Function<Refusal> {
  static variable_list forward(AutogradContext* context, at::TensorList inputs, Outcome outcome) {
    context->saved_data["name"] = outcome.name;
    context->save_for_backward(inputs.vec());
    // Zeros would not depend on the loss, so a compiler could move the refusal into the forward.
    context->set_materialize_grads(false);
    return outcome.results;
  }

  static variable_list backward(AutogradContext* context, variable_list gradients) {
    static const auto refuse = c10::Dispatcher::singleton()
                                   .findSchemaOrThrow("opbuilder::_no_gradient", "")
                                   .typed<decltype(no_gradient)>();
    const at::Tensor& gradient = gradients.front().defined() ? gradients.front() : gradients.back();
    const std::string& name = context->saved_data["name"].toStringRef();
    variable_list results;
    for (const at::Tensor& input : context->get_saved_variables()) {
      results.push_back(gradient.defined() ? refuse.call(gradient, input, name) : at::Tensor());
    }
    // For the outcome.
    results.emplace_back();
    return results;
  }
};

void run_and_tie(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                 torch::jit::Stack* stack) {
  const c10::FunctionSchema& schema = op.schema();
  variable_list learning;
  for (const c10::IValue& argument : torch::jit::last(*stack, schema.arguments().size())) {
    if (!argument.isTensor() || !argument.toTensor().defined()) continue;
    const at::Tensor& tensor = argument.toTensor();
    TORCH_CHECK_NOT_IMPLEMENTED(!tensor._fw_grad(0).defined(), schema.name(), " has no forward AD");
    if (tensor.requires_grad() && c10::GradMode::is_enabled()) learning.push_back(tensor);
  }
  {
    const at::AutoDispatchBelowADInplaceOrView below;
    op.redispatchBoxed(keys & c10::after_autograd_keyset, stack);
  }
  if (learning.empty()) return;
  Outcome outcome{schema.name(), {}};
  for (c10::IValue& result : torch::jit::pop(*stack, schema.returns().size())) {
    outcome.results.push_back(std::move(result).toTensor());
  }
  for (at::Tensor& result : Refusal::apply(at::TensorList(learning), std::move(outcome))) {
    stack->emplace_back(std::move(result));
  }
}

}  // namespace

torch::CppFunction refuse_gradients() {
  return torch::CppFunction::makeFromBoxedFunction<run_and_tie>();
}

TORCH_LIBRARY_FRAGMENT(opbuilder, m) {
  m.def("_no_gradient(Tensor gradient, Tensor input, str name) -> Tensor");
  m.impl("_no_gradient", c10::DispatchKey::CompositeExplicitAutograd, TORCH_FN(no_gradient));
  m.impl("_no_gradient", c10::DispatchKey::Meta, TORCH_FN(no_gradient_shape));
}

}  // namespace opbuilder::allreduce
