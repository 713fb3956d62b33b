// The private module behind opbuilder.optim. It reads an optimizer's own groups and state, since
// building lists for the operator in Python would take longer than a GPU takes to update them.
#include <torch/csrc/autograd/python_variable.h>

#include <vector>

#include "slots.h"

namespace opbuilder::adam {
namespace {

// opbuilder/optim/_kernels.py refuses a module with another number.
constexpr int kInterface = 1;

at::Tensor tensor_or_undefined(py::handle object) {
  return THPVariable_Check(object.ptr()) ? THPVariable_Unpack(object.ptr()) : at::Tensor();
}

double number(py::handle object) {
  const double value = PyFloat_AsDouble(object.ptr());
  if (value == -1 && PyErr_Occurred()) throw py::error_already_set();
  return value;
}

bool flag(py::handle group, const char* key) { return py::bool_(py::object(group[key])); }

Options read_options(py::handle group) {
  Options options;
  const py::object lr = group["lr"], limit = group["max_grad_norm"];
  const py::tuple betas = py::object(group["betas"]);
  TORCH_CHECK_VALUE(betas.size() == 2, "betas must be two numbers");
  options.lr_tensor = tensor_or_undefined(lr);
  if (!options.lr_tensor.defined()) options.lr = number(lr);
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

PyObject* look_up(PyObject* dict, PyObject* key) {
  PyObject* value = PyDict_GetItemWithError(dict, key);
  if (!value && PyErr_Occurred()) throw py::error_already_set();
  return value;
}

// Looks up parameters in a dict that usually has them in order, since hashing one runs Python code.
class InOrder {
 public:
  explicit InOrder(const py::dict& dict) : dict_(dict.ptr()) { advance(); }

  PyObject* find(PyObject* param) {
    if (param != key_) return PyDict_Size(dict_) == 0 ? nullptr : look_up(dict_, param);
    PyObject* value = value_;
    advance();
    return value;
  }

  void skip(PyObject* param) {
    if (param == key_) advance();
  }

 private:
  void advance() {
    if (!PyDict_Next(dict_, &position_, &key_, &value_)) key_ = nullptr;
  }

  PyObject *dict_, *key_ = nullptr, *value_ = nullptr;
  Py_ssize_t position_ = 0;
};

class Gatherer {
 public:
  Gatherer(const py::dict& state, const py::dict& copies, size_t count)
      : states_(state), copies_(copies), step_(count) {
    grads_.reserve(count);
  }

  // False if a parameter needs Python's attention first. Those without a kernel may be left out.
  bool add_group(py::handle group, const py::list& params, bool leave_out) {
    step_.begin_group(read_options(group));
    const bool amsgrad = flag(group, "amsgrad"), masters = flag(group, "master_weights");
    std::vector<Slot> slots;
    slots.reserve(params.size());
    for (const py::handle object : params) {
      Slot slot{};
      slot.index = count_++;
      TORCH_CHECK_TYPE(THPVariable_Check(object.ptr()), "parameter ", slot.index, " is no tensor");
      slot.param = &THPVariable_Unpack(object.ptr());
      slot.grad = &slot.param->unsafeGetTensorImpl()->grad();
      if (!slot.grad->defined() || (leave_out && !has_kernel(*slot.param))) {
        states_.skip(object.ptr());
        copies_.skip(object.ptr());
        continue;
      }
      if (!fill(slot, object.ptr(), amsgrad, masters)) return false;
      slots.push_back(slot);
    }
    for (size_t i = 0; i < slots.size(); ++i) {
      prefetch_ahead(slots, i);
      const at::Tensor &param = *slots[i].param, &count = *slots[i].step;
      if (!has_kernel(param) || count.dtype() != at::kFloat || count.device() != param.device()) {
        return false;
      }
      step_.add(slots[i]);
    }
    return true;
  }

  at::Tensor run(const at::Tensor& scale, const at::Tensor& found_inf, const at::Tensor& norm) {
    std::optional<py::gil_scoped_release> release;
    if (step_.is_all_on_cpu()) release.emplace();
    return step_.run(scale, found_inf, norm);
  }

 private:
  bool fill(Slot& slot, PyObject* param, bool amsgrad, bool masters) {
    static PyObject* const kStep = PyUnicode_InternFromString("step");
    static PyObject* const kExpAvg = PyUnicode_InternFromString("exp_avg");
    static PyObject* const kExpAvgSq = PyUnicode_InternFromString("exp_avg_sq");
    static PyObject* const kMaximum = PyUnicode_InternFromString("max_exp_avg_sq");
    static PyObject* const kMaster = PyUnicode_InternFromString("master_param");
    PyObject* state = states_.find(param);
    if (!state || !PyDict_Check(state)) return false;

    // A CPU step lets other threads run, and they might drop a tensor.
    const bool hold = slot.param->is_cpu();
    if (hold) slot.grad = &grads_.emplace_back(*slot.grad);
    const auto take = [&](const at::Tensor*& field, PyObject* object) {
      if (!object || !THPVariable_Check(object)) return false;
      if (hold) held_.push_back(py::reinterpret_borrow<py::object>(object));
      field = &THPVariable_Unpack(object);
      return true;
    };
    take(slot.param, param);
    take(slot.copy, copies_.find(param));
    const bool needs_master = masters && c10::isReducedFloatingType(slot.param->scalar_type());
    return take(slot.step, look_up(state, kStep)) && take(slot.exp_avg, look_up(state, kExpAvg)) &&
           take(slot.exp_avg_sq, look_up(state, kExpAvgSq)) &&
           (!amsgrad || take(slot.max_exp_avg_sq, look_up(state, kMaximum))) &&
           (!needs_master || take(slot.master, look_up(state, kMaster)));
  }

  InOrder states_, copies_;
  Step step_;
  uint32_t count_ = 0;
  std::vector<at::Tensor> grads_;
  std::vector<py::object> held_;
};

// Returns False, with nothing changed, if a parameter needs Python's attention first.
// Otherwise it returns the norm that clipping went by, or None.
py::object step(const py::list& groups, const py::dict& state, const py::dict& copies,
                py::handle grad_scale, py::handle found_inf, py::handle grad_norm, bool leave_out) {
  HANDLE_TH_ERRORS
  std::vector<py::list> params;
  size_t count = 0;
  for (const py::handle group : groups) {
    count += params.emplace_back(py::object(group["params"])).size();
  }
  Gatherer gatherer(state, copies, count);
  for (size_t i = 0; i < params.size(); ++i) {
    if (!gatherer.add_group(groups[i], params[i], leave_out)) return py::bool_(false);
  }
  return py::cast(gatherer.run(tensor_or_undefined(grad_scale), tensor_or_undefined(found_inf),
                               tensor_or_undefined(grad_norm)));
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
