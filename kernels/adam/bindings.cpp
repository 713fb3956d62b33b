// The private module behind opbuilder.optim. It reads an optimizer's own groups and state, since
// building lists for the operator in Python would take longer than a GPU takes to update them.
#include <array>
#include <utility>
#include <vector>

#include "readers.h"
#include "step.h"

namespace opbuilder::adam {
namespace {

// opbuilder/optim/_kernels.py refuses a module with another number.
constexpr int kInterface = 1;

class Gatherer {
 public:
  Gatherer(const py::dict& state, const py::dict& copies, size_t count)
      : states_(state.ptr()), copies_(copies.ptr()), step_(count) {}

  // False if a parameter needs Python's attention first. Those without a kernel may be left out.
  bool add_group(py::handle group, const py::list& params, bool leave_out) {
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

  InOrder states_, copies_;
  Step step_;
  uint32_t count_ = 0;
  std::array<Slot, 16> queue_{};
  size_t waiting_ = 0;
  std::vector<at::Tensor> params_;
  std::vector<c10::Storage> held_;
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
