// Reads an optimizer's groups and state from their Python objects.
#pragma once

#include <ATen/ops/scalar_tensor.h>
#include <torch/csrc/autograd/python_variable.h>

#include <array>
#include <utility>

#include "step.h"

namespace opbuilder::adam {

// Not THPVariable_Check, which may run Python code.
inline const at::Tensor* tensor_in(PyObject* object) {
  auto* const type = reinterpret_cast<PyTypeObject*>(THPVariableClass);
  return object && PyObject_TypeCheck(object, type) ? &THPVariable_Unpack(object) : nullptr;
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

// What a group does not set is the optimizer's default.
class Group {
 public:
  Group(py::object group, const py::dict& defaults)
      : group_(std::move(group)), defaults_(defaults.ptr()) {}

  bool is_amsgrad() const { return flag(keys().amsgrad); }
  bool has_masters() const { return flag(keys().master_weights); }
  py::list params() const { return value(keys().params); }

  Options options() const {
    const Keys& key = keys();
    Options options;
    const py::object lr = value(key.lr), limit = value(key.max_grad_norm);
    const py::tuple betas = value(key.betas);
    TORCH_CHECK_VALUE(betas.size() == 2, "betas must be two numbers");
    if (!PyFloat_Check(lr.ptr()) && tensor_in(lr.ptr())) {
      options.lr_tensor = scalar(lr);
    } else {
      options.lr = number(lr);
    }
    options.beta1 = number(betas[0]);
    options.beta2 = number(betas[1]);
    options.eps = number(value(key.eps));
    options.weight_decay = number(value(key.weight_decay));
    if (!limit.is_none()) options.max_grad_norm = number(limit);
    options.decoupled_weight_decay = flag(key.decoupled_weight_decay);
    options.maximize = flag(key.maximize);
    options.bias_correction = flag(key.bias_correction);
    options.stochastic_rounding = flag(key.stochastic_rounding);
    return options;
  }

 private:
  // Made once, since making and hashing them would be much of a small step.
  struct Keys {
    PyObject* params = PyUnicode_InternFromString("params");
    PyObject* lr = PyUnicode_InternFromString("lr");
    PyObject* betas = PyUnicode_InternFromString("betas");
    PyObject* eps = PyUnicode_InternFromString("eps");
    PyObject* weight_decay = PyUnicode_InternFromString("weight_decay");
    PyObject* amsgrad = PyUnicode_InternFromString("amsgrad");
    PyObject* maximize = PyUnicode_InternFromString("maximize");
    PyObject* decoupled_weight_decay = PyUnicode_InternFromString("decoupled_weight_decay");
    PyObject* bias_correction = PyUnicode_InternFromString("bias_correction");
    PyObject* master_weights = PyUnicode_InternFromString("master_weights");
    PyObject* stochastic_rounding = PyUnicode_InternFromString("stochastic_rounding");
    PyObject* max_grad_norm = PyUnicode_InternFromString("max_grad_norm");
  };

  static const Keys& keys() {
    static const Keys made;
    return made;
  }

  py::object value(PyObject* key) const {
    PyObject* found = PyDict_GetItem(group_.ptr(), key);
    return found ? py::reinterpret_borrow<py::object>(found) : py::object(defaults_[key]);
  }

  bool flag(PyObject* key) const { return py::bool_(value(key)); }

  py::dict group_;
  py::handle defaults_;
};

// From (first, ((run, gap), ...)).
inline Window read_window(const py::tuple& given) {
  const py::tuple cuts = given[1];
  TORCH_CHECK(cuts.size() <= Window::kMaxCuts, "stochastic_rounding takes shards that are cut in ",
              Window::kMaxCuts, " dimensions beside the first, and one is cut in ", cuts.size());
  Window window{given[0].cast<int64_t>(), 0, {}};
  for (const py::handle cut : cuts) {
    const auto [run, gap] = cut.cast<std::pair<int64_t, int64_t>>();
    window.cuts[window.count++] = {run, gap};
  }
  return window;
}

// Looks up keys in a dict that usually has them in that order. Hashing a tensor runs Python code.
class InOrder {
 public:
  explicit InOrder(PyObject* dict) : dict_(dict), left_(PyDict_GET_SIZE(dict)) { advance(); }

  PyObject* find(PyObject* key) {
    PyObject* value = take(key);
    if (value || is_empty()) return value;
    value = PyDict_GetItemWithError(dict_, key);
    if (!value && PyErr_Occurred()) throw py::error_already_set();
    return value;
  }

  // Null unless the key is the next one. It runs no Python code.
  PyObject* take(PyObject* key) {
    PyObject* value = key == key_ ? value_ : nullptr;
    if (value) advance();
    return value;
  }

  bool is_empty() const { return PyDict_GET_SIZE(dict_) == 0; }

 private:
  void advance() {
    if (left_-- <= 0 || !PyDict_Next(dict_, &position_, &key_, &value_)) key_ = nullptr;
  }

  PyObject *dict_, *key_ = nullptr, *value_ = nullptr;
  Py_ssize_t left_, position_ = 0;
};

// False if it is no tensor.
inline bool read_param(Slot& slot, PyObject* object) {
  slot.param = tensor_in(object);
  if (slot.param) slot.grad = &slot.param->unsafeGetTensorImpl()->grad();
  return slot.param != nullptr;
}

// What a group needs of its parameters' state.
struct StateKeys {
  struct Key {
    const char* text;
    const at::Tensor* Slot::* field;
    PyObject* interned = PyUnicode_InternFromString(text);
  };
  using Keys = std::array<Key, 5>;

  static const Keys& all() {
    static const Keys made = {{{"step", &Slot::step},
                               {"exp_avg", &Slot::exp_avg},
                               {"exp_avg_sq", &Slot::exp_avg_sq},
                               {"max_exp_avg_sq", &Slot::max_exp_avg_sq},
                               {"master_param", &Slot::master}}};
    return made;
  }

  // Null if it is none of ours. Keys that came from a checkpoint are not interned.
  const Key* find(PyObject* object) const {
    for (const Key& key : *keys) {
      if (object == key.interned) return &key;
    }
    if (!PyUnicode_Check(object)) return nullptr;
    for (const Key& key : *keys) {
      if (PyUnicode_CompareWithASCIIString(object, key.text) == 0) return &key;
    }
    return nullptr;
  }

  bool amsgrad, masters;
  const Keys* keys = &all();
};

// Takes what a slot needs from its parameter's state. False if some of it is missing.
inline bool read_state(Slot& slot, PyObject* state, const StateKeys& keys) {
  if (!state || !PyDict_Check(state)) return false;
  PyObject *object, *value;
  for (Py_ssize_t left = PyDict_GET_SIZE(state), position = 0;
       left > 0 && PyDict_Next(state, &position, &object, &value); --left) {
    if (const auto* key = keys.find(object)) slot.*key->field = tensor_in(value);
  }
  const bool master = keys.masters && c10::isReducedFloatingType(slot.param->scalar_type());
  if (!keys.amsgrad) slot.max_exp_avg_sq = nullptr;
  if (!master) slot.master = nullptr;
  return slot.step && slot.exp_avg && slot.exp_avg_sq && (!keys.amsgrad || slot.max_exp_avg_sq) &&
         (!master || slot.master);
}

}  // namespace opbuilder::adam
