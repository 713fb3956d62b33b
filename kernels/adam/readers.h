// Reads an optimizer's groups and state from their Python objects.
#pragma once

#include <ATen/ops/scalar_tensor.h>
#include <torch/csrc/autograd/python_variable.h>

#include <array>

#include "step.h"

namespace opbuilder::adam {

inline const at::Tensor* tensor_in(PyObject* object) {
  return object && THPVariable_Check(object) ? &THPVariable_Unpack(object) : nullptr;
}

inline double number(py::handle object) {
  const double value = PyFloat_AsDouble(object.ptr());
  if (value == -1 && PyErr_Occurred()) throw py::error_already_set();
  return value;
}

// Undefined for None.
inline at::Tensor scalar(py::handle object) {
  if (object.is_none()) return {};
  const at::Tensor* tensor = tensor_in(object.ptr());
  return tensor ? *tensor : at::scalar_tensor(number(object), at::kDouble);
}

inline bool flag(py::handle group, const char* key) { return py::bool_(py::object(group[key])); }

inline Options read_options(py::handle group) {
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
inline bool read_state(Slot& slot, PyObject* state, bool amsgrad, bool master) {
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

}  // namespace opbuilder::adam
