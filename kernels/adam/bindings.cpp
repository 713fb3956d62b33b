// The private module behind opbuilder.optim. It reads an optimizer's own groups and state, since
// building lists for the operator in Python would take longer than a GPU takes to update them.
#include <c10/core/impl/LocalDispatchKeySet.h>

#include <array>
#include <forward_list>
#include <utility>
#include <vector>

#include "readers.h"
#include "step.h"

namespace opbuilder::adam {
namespace {

// opbuilder/optim/_kernels.py refuses a module with another number.
constexpr int kInterface = 3;

class Gatherer {
 public:
  Gatherer(const py::dict& state, const py::dict& copies, const py::dict& places, size_t count)
      : states_(state.ptr()), copies_(copies.ptr()), places_(places.ptr()), step_(count) {}

  // False if a parameter needs Python's attention first. Those without a kernel may be left out.
  bool add_group(const Group& group, const py::list& params, bool leave_out) {
    step_.begin_group(group.options());
    const bool amsgrad = group.is_amsgrad(), masters = group.has_masters();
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
        places_.skip(object.ptr());
        continue;
      }
      slot.copy = tensor_in(copies_.find(object.ptr()));
      if (PyObject* place = places_.find(object.ptr())) put_in_place(slot, place);
      const bool master = masters && c10::isReducedFloatingType(param.scalar_type());
      if (!read_state(slot, states_.find(object.ptr()), amsgrad, master)) return false;
      if (!enqueue(slot)) return false;
    }
    return add_waiting();
  }

  at::Tensor run(const at::Tensor& scale, const at::Tensor& found_inf, const at::Tensor& norm) {
    std::optional<py::gil_scoped_release> release;
    if (step_.is_all_in_place_on_cpu()) release.emplace();
    return step_.run(scale, found_inf, norm);
  }

 private:
  // From a Place of opbuilder/optim/_shards.py.
  void put_in_place(Slot& slot, py::handle object) {
    const py::tuple place = py::reinterpret_borrow<py::object>(object);
    if (!place[0].is_none()) slot.index = place[0].cast<uint32_t>();
    if (!place[1].is_none()) slot.window = &windows_.emplace_front(read_window(place[1]));
  }

  // A slot waits a little, so that its tensors' cache misses overlap with those of the next ones.
  bool enqueue(const Slot& slot) {
    for (const at::Tensor* tensor :
         {slot.param, slot.grad, slot.step, slot.exp_avg, slot.exp_avg_sq}) {
      const auto address = reinterpret_cast<uintptr_t>(tensor->unsafeGetTensorImpl());
      for (size_t at = 16; at < sizeof(c10::TensorImpl) + 48; at += 64) {
        __builtin_prefetch(reinterpret_cast<const void*>(address + at));
      }
    }
    queue_[waiting_++] = slot;
    return waiting_ < queue_.size() || add_waiting();
  }

  bool add_waiting() {
    for (const Slot& slot : c10::ArrayRef<Slot>(queue_.data(), std::exchange(waiting_, 0))) {
      const at::Tensor &param = *slot.param, &count = *slot.step;
      if (!step_.add_if_ordinary(slot)) {
        if (!has_kernel(param) || count.dtype() != at::kFloat || count.device() != param.device()) {
          return false;
        }
        step_.add(slot);
      }
      if (param.is_cpu()) hold(slot);
    }
    return true;
  }

  // A CPU step lets other threads run, and they might drop a tensor or swap its data.
  void hold(const Slot& slot) {
    params_.push_back(*slot.param);
    for (const at::Tensor* tensor :
         {slot.param, slot.grad, slot.step, slot.exp_avg, slot.exp_avg_sq, slot.max_exp_avg_sq,
          slot.master, slot.copy}) {
      if (tensor) held_.push_back(tensor->unsafeGetTensorImpl()->unsafe_storage());
    }
  }

  InOrder states_, copies_, places_;
  std::forward_list<Window> windows_;
  Step step_;
  uint32_t count_ = 0;
  std::array<Slot, 16> queue_{};
  size_t waiting_ = 0;
  std::vector<at::Tensor> params_;
  std::vector<c10::Storage> held_;
};

bool is_in_dispatch_mode() {
  return c10::impl::tls_local_dispatch_key_set().included_.has(c10::DispatchKey::Python);
}

// Returns False, with nothing changed, if a parameter or a dispatch mode needs Python's attention
// first. Otherwise it returns the norm that clipping went by, or None.
py::object step(const py::list& groups, const py::dict& defaults, const py::dict& state,
                const py::dict& copies, const py::dict& places, py::handle grad_scale,
                py::handle found_inf, py::handle grad_norm, bool prepared) {
  HANDLE_TH_ERRORS
  if (!prepared && is_in_dispatch_mode()) return py::bool_(false);
  std::vector<std::pair<Group, py::list>> found;
  size_t count = 0;
  for (const py::handle object : groups) {
    const Group group(py::reinterpret_borrow<py::object>(object), defaults);
    count += found.emplace_back(group, group.params()).second.size();
  }
  Gatherer gatherer(state, copies, places, count);
  for (const auto& [group, params] : found) {
    if (!gatherer.add_group(group, params, prepared)) return py::bool_(false);
  }
  return py::cast(gatherer.run(scalar(grad_scale), scalar(found_inf), scalar(grad_norm)));
  END_HANDLE_TH_ERRORS_PYBIND
}

py::object norm(const py::list& grads, py::handle grad_scale) {
  HANDLE_TH_ERRORS
  std::vector<at::Tensor> tensors;
  for (const py::handle grad : grads) tensors.push_back(grad.cast<at::Tensor>());
  return py::cast(Step::norm_of(tensors, scalar(grad_scale)));
  END_HANDLE_TH_ERRORS_PYBIND
}

}  // namespace

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  m.attr("interface") = kInterface;
  m.attr("with_cuda") = built_with_cuda();
  m.def("step", &step);
  m.def("norm", &norm);
  m.def("has_kernel", &has_kernel);
  m.def("cpu_isa", &cpu_isa);
}

}  // namespace opbuilder::adam
