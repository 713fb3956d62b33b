// Makes a step from an optimizer's groups and state.
#pragma once

#include <array>
#include <forward_list>
#include <utility>
#include <vector>

#include "readers.h"
#include "step.h"
#include "survey.h"

namespace opbuilder::adam {

class Gatherer {
 public:
  // With leave_out, it passes over the parameters that have no kernel.
  Gatherer(const py::dict& state, const py::dict& copies, const py::dict& places, size_t count,
           bool leave_out)
      : states_(state.ptr()),
        copies_(copies.ptr()),
        places_(places.ptr()),
        step_(count),
        leave_out_(leave_out) {}

  // False if a parameter needs Python's attention first.
  bool add_group(const Group& group, const py::list& params) {
    step_.begin_group(group.options());
    const StateKeys keys{group.is_amsgrad(), group.has_masters()};
    const size_t first_index = std::exchange(count_, count_ + params.size());
    const auto add = [&](size_t begin, size_t end) {
      for (size_t i = begin; i < end; ++i) {
        if (!add_param(params[i].ptr(), first_index + i, keys)) return false;
      }
      return add_waiting();
    };
    const Survey survey(params, keys, first_index);
    if (!survey.pays() || !copies_.is_empty() || !places_.is_empty()) return add(0, params.size());

    size_t done = 0;
    for (; !step_.precedent() || step_.precedent()->device().is_cpu(); ++done) {
      if (done == params.size()) return true;
      if (!add(done, done + 1)) return false;
    }
    for (const Stretch& stretch : survey.run(done, states_, *step_.precedent())) {
      step_.add(stretch.batch);
      states_ = stretch.states;
      if (!add(stretch.next, stretch.end)) return false;
    }
    return true;
  }

  at::Tensor run(const at::Tensor& scale, const at::Tensor& found_inf, const at::Tensor& norm) {
    std::optional<py::gil_scoped_release> release;
    if (step_.is_all_in_place_on_cpu()) release.emplace();
    return step_.run(scale, found_inf, norm);
  }

 private:
  bool add_param(PyObject* object, uint32_t index, const StateKeys& keys) {
    Slot slot{};
    slot.index = index;
    TORCH_CHECK_TYPE(read_param(slot, object), "parameter ", index, " is no tensor");
    if (!slot.grad->defined() || (leave_out_ && !has_kernel(*slot.param))) {
      for (InOrder* dict : {&states_, &copies_, &places_}) dict->take(object);
      return true;
    }
    slot.copy = tensor_in(copies_.find(object));
    if (PyObject* place = places_.find(object)) put_in_place(slot, place);
    return read_state(slot, states_.find(object), keys) && enqueue(slot);
  }

  // From a Place of opbuilder/optim/_shards.py.
  void put_in_place(Slot& slot, py::handle object) {
    const py::tuple place = py::reinterpret_borrow<py::object>(object);
    if (!place[0].is_none()) slot.index = place[0].cast<uint32_t>();
    if (!place[1].is_none()) slot.window = &windows_.emplace_front(read_window(place[1]));
  }

  // A slot waits a little, so that its tensors' cache misses overlap with those of the next ones.
  bool enqueue(const Slot& slot) {
    prefetch(slot);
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
  bool leave_out_;
  size_t count_ = 0;
  std::array<Slot, 16> queue_{};
  size_t waiting_ = 0;
  std::vector<at::Tensor> params_;
  std::vector<c10::Storage> held_;
};

}  // namespace opbuilder::adam
