// The private module behind opbuilder.optim. It reads an optimizer's own groups and state, since
// building lists for the operator in Python would take longer than a GPU takes to update them.
#include <ATen/ops/scalar_tensor.h>
#include <torch/csrc/autograd/python_variable.h>

#include <array>
#include <vector>

#include "step.h"

namespace opbuilder::adam {
namespace {

// opbuilder/optim/_kernels.py refuses a module with another number.
constexpr int kInterface = 1;

const at::Tensor* tensor_in(PyObject* object) {
  return object && THPVariable_Check(object) ? &THPVariable_Unpack(object) : nullptr;
}

double number(py::handle object) {
  const double value = PyFloat_AsDouble(object.ptr());
  if (value == -1 && PyErr_Occurred()) throw py::error_already_set();
  return value;
}

// Undefined for None.
at::Tensor scalar(py::handle object) {
  if (object.is_none()) return {};
  const at::Tensor* tensor = tensor_in(object.ptr());
  return tensor ? *tensor : at::scalar_tensor(number(object), at::kDouble);
}

bool flag(py::handle group, const char* key) { return py::bool_(py::object(group[key])); }

Options read_options(py::handle group) {
  Options options;
  const py::object lr = group["lr"], limit = group["max_grad_norm"];
  const py::tuple betas = py::object(group["betas"]);
  TORCH_CHECK_VALUE(betas.size() == 2, "betas must be two numbers");
  if (!PyFloat_Check(lr.ptr()) && tensor_in(lr.ptr())) {
    options.lr_tensor = scalar(lr);
  } else {
    options.lr = number(lr);
  }
  options.beta1 = number(betas[0]);
  options.beta2 = number(betas[1]);
  options.eps = number(group["eps"]);
  options.weight_decay = number(group["weight_decay"]);
  if (!limit.is_none()) options.max_grad_norm = number(limit);
  options.decoupled_weight_decay = flag(group, "decoupled_weight_decay");
  options.maximize = flag(group, "maximize");
  options.bias_correction = flag(group, "bias_correction");
  options.stochastic_rounding = flag(group, "stochastic_rounding");
  return options;
}

// Looks up keys in a dict that usually has them in that order. Hashing a tensor runs Python code.
class InOrder {
 public:
  explicit InOrder(PyObject* dict) : dict_(dict), left_(PyDict_GET_SIZE(dict)) { advance(); }

  PyObject* find(PyObject* key) {
    PyObject* value = value_;
    if (key == key_) {
      advance();
      return value;
    }
    if (PyDict_GET_SIZE(dict_) == 0) return nullptr;
    value = PyDict_GetItemWithError(dict_, key);
    if (!value && PyErr_Occurred()) throw py::error_already_set();
    return value;
  }

  void skip(PyObject* key) {
    if (key == key_) advance();
  }

 private:
  void advance() {
    if (left_-- <= 0 || !PyDict_Next(dict_, &position_, &key_, &value_)) key_ = nullptr;
  }

  PyObject *dict_, *key_ = nullptr, *value_ = nullptr;
  Py_ssize_t left_, position_ = 0;
};

// Takes what a slot needs from a parameter's state. False if some of it is missing.
bool read_state(Slot& slot, PyObject* state, bool amsgrad, bool master) {
  static const std::array<PyObject*, 5> kKeys = {
      PyUnicode_InternFromString("step"), PyUnicode_InternFromString("exp_avg"),
      PyUnicode_InternFromString("exp_avg_sq"), PyUnicode_InternFromString("max_exp_avg_sq"),
      PyUnicode_InternFromString("master_param")};
  if (!state || !PyDict_Check(state)) return false;
  InOrder values(state);
  return (slot.step = tensor_in(values.find(kKeys[0]))) &&
         (slot.exp_avg = tensor_in(values.find(kKeys[1]))) &&
         (slot.exp_avg_sq = tensor_in(values.find(kKeys[2]))) &&
         (!amsgrad || (slot.max_exp_avg_sq = tensor_in(values.find(kKeys[3])))) &&
         (!master || (slot.master = tensor_in(values.find(kKeys[4]))));
}

class Gatherer {
 public:
  Gatherer(const py::dict& state, const py::dict& copies, size_t count)
      : states_(state.ptr()), copies_(copies.ptr()), step_(count) {}

  // False if a parameter needs Python's attention first. Those without a kernel may be left out.
  bool add_group(py::handle group, const py::tuple& params, bool leave_out) {
    step_.begin_group(read_options(group));
    const bool amsgrad = flag(group, "amsgrad"), masters = flag(group, "master_weights");
    for (const py::handle object : params) {
      Slot slot{};
      slot.index = count_++;
      slot.param = tensor_in(object.ptr());
      TORCH_CHECK_TYPE(slot.param, "parameter ", slot.index, " is no tensor");
      const at::Tensor& param = *slot.param;
      slot.grad = &param.unsafeGetTensorImpl()->grad();
      if (!slot.grad->defined() || (leave_out && !has_kernel(param))) {
        states_.skip(object.ptr());
        copies_.skip(object.ptr());
        continue;
      }
      slot.copy = tensor_in(copies_.find(object.ptr()));
      const bool master = masters && c10::isReducedFloatingType(param.scalar_type());
      if (!read_state(slot, states_.find(object.ptr()), amsgrad, master)) return false;
      if (!step_.add_if_ordinary(slot)) {
        const at::Tensor& count = *slot.step;
        if (!has_kernel(param) || count.dtype() != at::kFloat || count.device() != param.device()) {
          return false;
        }
        step_.add(slot);
      }
      if (param.is_cpu()) hold(slot);
    }
    return true;
  }

  at::Tensor run(const at::Tensor& scale, const at::Tensor& found_inf, const at::Tensor& norm) {
    std::optional<py::gil_scoped_release> release;
    if (step_.is_all_in_place_on_cpu()) release.emplace();
    return step_.run(scale, found_inf, norm);
  }

 private:
  // A CPU step lets other threads run, and they might drop a tensor or swap its data.
  void hold(const Slot& slot) {
    for (const at::Tensor* tensor :
         {slot.param, slot.grad, slot.step, slot.exp_avg, slot.exp_avg_sq, slot.max_exp_avg_sq,
          slot.master, slot.copy}) {
      if (tensor) held_.push_back(tensor->unsafeGetTensorImpl()->unsafe_storage());
    }
  }

  InOrder states_, copies_;
  Step step_;
  uint32_t count_ = 0;
  std::vector<c10::Storage> held_;
};

// Returns False, with nothing changed, if a parameter needs Python's attention first.
// Otherwise it returns the norm that clipping went by, or None.
py::object step(const py::list& groups, const py::dict& state, const py::dict& copies,
                py::handle grad_scale, py::handle found_inf, py::handle grad_norm, bool leave_out) {
  HANDLE_TH_ERRORS
  // As tuples, which keep the parameters alive.
  std::vector<py::tuple> params;
  size_t count = 0;
  for (const py::handle group : groups) {
    count += params.emplace_back(py::object(group["params"])).size();
  }
  Gatherer gatherer(state, copies, count);
  for (size_t i = 0; i < params.size(); ++i) {
    if (!gatherer.add_group(groups[i], params[i], leave_out)) return py::bool_(false);
  }
  return py::cast(gatherer.run(scalar(grad_scale), scalar(found_inf), scalar(grad_norm)));
  END_HANDLE_TH_ERRORS_PYBIND
}

}  // namespace

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.attr("interface") = kInterface;
  m.attr("with_cuda") = built_with_cuda();
  m.def("step", &step);
  m.def("has_kernel", &has_kernel);
  m.def("cpu_isa", &cpu_isa);
}

}  // namespace opbuilder::adam
