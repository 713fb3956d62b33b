// The private module behind opbuilder.comm. Its calls skip torch.ops, which takes longer than a
// small all-reduce does. They return None where autograd, a subclass or a tracer needs the
// operator.
#include <ATen/PythonTorchFunctionTLS.h>
#include <c10/core/GradMode.h>
#include <pybind11/stl.h>
#include <torch/csrc/autograd/python_variable.h>

#include "cpu/kernels.h"
#include "host/faults.h"
#include "ops.h"
#include "python.h"
#ifdef OPBUILDER_WITH_CUDA
#include "cuda/cuda_transport.h"
#endif

namespace opbuilder::allreduce {
namespace {

// opbuilder/comm/_kernels.py refuses a module with another number.
constexpr int kInterface = 3;

using c10::DispatchKey;

bool is_observed() {
  constexpr c10::DispatchKeySet kWatchers({DispatchKey::Python, DispatchKey::Tracer,
                                           DispatchKey::Functionalize, DispatchKey::PreDispatch,
                                           DispatchKey::FuncTorchDynamicLayerFrontMode});
  return c10::impl::tls_local_dispatch_key_set().included_.has_any(kWatchers) ||
         at::impl::torch_function_mode_enabled();
}

// Null unless it is a tensor whose data is all there is to it.
const at::Tensor* ordinary(py::handle object) {
  if (!THPVariable_CheckExact(object.ptr())) return nullptr;
  const at::Tensor& tensor = THPVariable_Unpack(object.ptr());
  if (!tensor.has_storage() || tensor.is_meta() || tensor._is_zerotensor()) return nullptr;
  if (!tensor.unsafeGetTensorImpl()->autograd_meta()) return &tensor;
  const bool has_gradient =
      (tensor.requires_grad() && c10::GradMode::is_enabled()) || tensor._fw_grad(0).defined();
  return has_gradient ? nullptr : &tensor;
}

const at::Tensor* ordinary_or_none(py::handle object) {
  static const at::Tensor none;
  return object.is_none() ? &none : ordinary(object);
}

template <class Method, class... Tensors>
py::object call_directly(Method method, const Tensors*... tensors) {
  if (!(tensors && ...) || is_observed()) return py::none();
  HANDLE_TH_ERRORS
  auto result = [&] {
    const py::gil_scoped_release release;
    return method(*tensors...);
  }();
  return py::cast(std::move(result));
  END_HANDLE_TH_ERRORS_PYBIND
}

// So that Ctrl-C ends a wait.
void run_signal_handlers() {
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

Communicator::Bridge bridge_to(py::object function) {
  return [held = held_by_any_thread(std::move(function))](const at::Tensor& x, const Call& call) {
    const py::gil_scoped_acquire acquire;
    return (*held)(x, py::bytes(reinterpret_cast<const char*>(&call), sizeof call))
        .cast<at::Tensor>();
  };
}

Call call_from(const std::string& bytes) {
  Call call{};
  bytes.copy(reinterpret_cast<char*>(&call), sizeof call);
  return call;
}

// Turns torch's exceptions into Python's, and lets other threads run meanwhile.
template <class Function>
auto blocking(Function function) {
  return torch::wrap_pybind_function_no_gil(function);
}

using Class = py::class_<Communicator, std::shared_ptr<Communicator>>;

void define_calls(Class& type) {
  type.def("all_reduce", [](Communicator& self, py::handle x, py::handle out) {
    return call_directly([&](const auto&... tensors) { return self.all_reduce(tensors...); },
                         ordinary(x), ordinary_or_none(out));
  });
  type.def("linear", [](Communicator& self, py::handle input, py::handle weight, py::handle bias) {
    return call_directly([&](const auto&... tensors) { return self.linear(tensors...); },
                         ordinary(input), ordinary(weight), ordinary_or_none(bias));
  });
  type.def("norm", [](Communicator& self, py::handle x, py::handle residual, py::handle weight,
                      py::handle eps) {
    if (!PyFloat_Check(eps.ptr())) return py::object(py::none());
    const double value = PyFloat_AS_DOUBLE(eps.ptr());
    return call_directly([&](const auto&... tensors) { return self.norm(tensors..., value); },
                         ordinary(x), ordinary(residual), ordinary(weight));
  });
}

#ifdef OPBUILDER_WITH_CUDA
CudaTransport& cuda_of(Communicator& self) {
  return dynamic_cast<CudaTransport&>(self.transport());
}

void define_cuda_set_up(py::module_& m, Class& type) {
  m.attr("max_gpus") = kMaxGpus;
  type.def("address", [](Communicator& self) { return py::bytes(cuda_of(self).address()); });
  type.def("connect", blocking([](Communicator& self, std::vector<std::string> addresses) {
             cuda_of(self).connect(addresses);
           }));
  type.def("confirm", blocking([](Communicator& self) { cuda_of(self).confirm(); }));
  type.def("launch_at_once", [](Communicator& self) { cuda_of(self).launch_at_once(); });
  type.def("set_on_trial", [](Communicator& self, bool on) { cuda_of(self).set_on_trial(on); });
}
#endif

}  // namespace

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.attr("interface") = kInterface;
  m.attr("max_ranks") = kMaxRanks;
  m.def("cpu_isa", [] { return allreduce_finish.isa(); });
  m.def("create_segment", &Segment::create);
  m.def("disagreement",
        [](int rank, const std::string& call, int other, const std::string& theirs) {
          return disagreement(rank, call_from(call), other, call_from(theirs));
        });

  // Local, so that two builds of this module do not collide.
  Class type(m, "Communicator", py::module_local());
  type.def(py::init([](int descriptor, int rank, int size, int first_rank, int cores,
                       double timeout, at::Device device) {
    return std::make_shared<Communicator>(descriptor,
                                          Membership{rank, size, first_rank, cores, timeout},
                                          device, run_signal_handlers);
  }));
  type.def_property_readonly("device", &Communicator::device);
  type.def("new_handle", &new_handle);
  type.def("set_bridge", [](Communicator& self, py::object function) {
    self.set_bridge(bridge_to(std::move(function)));
  });
  type.def("sum_within_channel",
           blocking([](Communicator& self, const at::Tensor& x) { self.sum_within_channel(x); }));
  type.def("leave_channel", &Communicator::leave_channel);
  type.def("count_refusal", &Communicator::count_refusal);
  type.def("synchronize", blocking([](Communicator& self) { self.synchronize(); }));
  type.def("close", blocking([](Communicator& self, const std::string& why) { self.close(why); }));
  define_calls(type);
#ifdef OPBUILDER_WITH_CUDA
  m.attr("with_cuda") = true;
  define_cuda_set_up(m, type);
#else
  m.attr("with_cuda") = false;
#endif
}

}  // namespace opbuilder::allreduce
