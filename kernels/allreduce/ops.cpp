// torch.ops.opbuilder.all_reduce, linear_allreduce and allreduce_rmsnorm.
#include "ops.h"

#include <ATen/ops/empty.h>
#include <torch/library.h>

#include <mutex>
#include <vector>

#include "gradients.h"

namespace opbuilder::allreduce {
namespace {

std::mutex handles_lock;
std::vector<std::weak_ptr<Communicator>> handles;

std::shared_ptr<Communicator> find(int64_t handle) {
  const std::lock_guard lock(handles_lock);
  const bool known = handle >= 0 && handle < static_cast<int64_t>(handles.size());
  auto communicator = known ? handles[handle].lock() : nullptr;
  TORCH_CHECK(communicator, "no open communicator has the handle ", handle);
  return communicator;
}

using Pair = std::tuple<at::Tensor, at::Tensor>;

at::Tensor all_reduce(const at::Tensor& x, int64_t handle) {
  return find(handle)->all_reduce(x, {});
}

// For the torch.distributed backend, which is another module.
void all_reduce_in_place(const at::Tensor& x, int64_t handle) { find(handle)->all_reduce(x, x); }

at::Tensor linear(const at::Tensor& input, const at::Tensor& weight,
                  const c10::optional<at::Tensor>& bias, int64_t handle) {
  return find(handle)->linear(input, weight, bias.value_or(at::Tensor()));
}

Pair norm(const at::Tensor& x, const at::Tensor& residual, const at::Tensor& weight, double eps,
          int64_t handle) {
  return find(handle)->norm(x, residual, weight, eps);
}

// These give the shapes alone, for tracing.
at::Tensor all_reduce_shape(const at::Tensor& x, int64_t) {
  return at::empty_symint(x.sym_sizes(), x.options());
}

at::Tensor linear_shape(const at::Tensor& input, const at::Tensor& weight,
                        const c10::optional<at::Tensor>&, int64_t handle) {
  if (input.dim() < 1 || weight.dim() != 2) {
    find(handle)->count_refusal();
    TORCH_CHECK_VALUE(false, "input must have the shape [..., K] and weight [N, K]");
  }
  auto shape = input.sym_sizes().vec();
  shape.back() = weight.sym_size(0);
  return at::empty_symint(shape, input.options());
}

Pair norm_shape(const at::Tensor& x, const at::Tensor&, const at::Tensor&, double, int64_t handle) {
  return {all_reduce_shape(x, handle), all_reduce_shape(x, handle)};
}

template <class Kernel, class Shape>
void implement(torch::Library& m, const char* name, Kernel kernel, Shape shape) {
  m.impl(name, c10::DispatchKey::CompositeExplicitAutograd, kernel);
  m.impl(name, c10::DispatchKey::Meta, shape);
  m.impl(name, c10::DispatchKey::Autograd, refuse_gradients());
}

}  // namespace

int64_t new_handle(const std::shared_ptr<Communicator>& communicator) {
  const std::lock_guard lock(handles_lock);
  handles.emplace_back(communicator);
  return static_cast<int64_t>(handles.size()) - 1;
}

TORCH_LIBRARY_FRAGMENT(opbuilder, m) {
  m.def("all_reduce(Tensor x, int handle) -> Tensor");
  m.def("linear_allreduce(Tensor input, Tensor weight, Tensor? bias, int handle) -> Tensor");
  m.def(
      "allreduce_rmsnorm(Tensor x, Tensor residual, Tensor weight, float eps, int handle) "
      "-> (Tensor, Tensor)");
  m.def("_all_reduce_(Tensor(a!) x, int handle) -> ()");
  m.impl("_all_reduce_", c10::DispatchKey::CompositeExplicitAutograd,
         TORCH_FN(all_reduce_in_place));
  implement(m, "all_reduce", TORCH_FN(all_reduce), TORCH_FN(all_reduce_shape));
  implement(m, "linear_allreduce", TORCH_FN(linear), TORCH_FN(linear_shape));
  implement(m, "allreduce_rmsnorm", TORCH_FN(norm), TORCH_FN(norm_shape));
}

}  // namespace opbuilder::allreduce
