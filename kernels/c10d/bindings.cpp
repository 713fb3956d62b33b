// The private module behind the backend "opbuilder". opbuilder/comm/_backend.py sets it up.
#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include <csignal>
#include <torch/csrc/distributed/c10d/ProcessGroup.hpp>
#include <utility>

#include "backend.h"
#include "python.h"

namespace opbuilder::allreduce {
namespace {

// opbuilder/comm/_kernels.py refuses a module with another number.
constexpr int kInterface = 1;

// A backend comes and goes inside a ProcessGroup, as in opbuilder/comm/_carriers.py. A cast would
// need the very release of pybind11 that built torch, which a conda environment seldom has. Every
// release puts the pointer in the same place.
c10d::ProcessGroup& group_of(py::handle carrier) {
  return *static_cast<c10d::ProcessGroup*>(
      reinterpret_cast<py::detail::instance*>(carrier.ptr())->simple_value_holder[0]);
}

BackendPtr backend_in(py::handle carrier) { return group_of(carrier).getBackend(at::kCPU); }

// Only Python's own handler of Ctrl-C. As with Gloo, any other runs after the call, since it may
// use the group, for a last checkpoint say.
void raise_if_interrupted() {
  const py::gil_scoped_acquire acquire;
  const py::module_ signals = py::module_::import("_signal");
  const py::object handler = signals.attr("getsignal")(SIGINT);
  if (!handler.is(signals.attr("default_int_handler")) || !PyOS_InterruptOccurred()) return;
  PyErr_SetNone(PyExc_KeyboardInterrupt);
  throw py::error_already_set();
}

// Over a Gpus of opbuilder/comm/_gpus.py.
class PythonGpus : public Gpus {
 public:
  explicit PythonGpus(py::object gpus) : gpus_(held_by_any_thread(std::move(gpus))) {}

  bool exist() override { return ask("exist"); }
  bool are_in_use() override { return ask("are_in_use"); }
  void close() override { ask("close"); }

  BackendPtr nccl(at::Device device) override {
    const py::gil_scoped_acquire acquire;
    return backend_in(gpus_->attr("carried_nccl")(device));
  }

  GpuRoute open(at::Device device) override {
    const py::gil_scoped_acquire acquire;
    const py::tuple found = gpus_->attr("open")(device);
    return {device, backend_in(found[0]), found[1].cast<int64_t>(), found[2].cast<int64_t>()};
  }

 private:
  bool ask(const char* method) {
    const py::gil_scoped_acquire acquire;
    return py::bool_(gpus_->attr(method)());
  }

  std::shared_ptr<py::object> gpus_;
};

}  // namespace

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  Queue::set_interrupt_check(raise_if_interrupted);
  m.attr("interface") = kInterface;
  m.attr("max_ranks") = kMaxRanks;
  m.def("create_segment", &Segment::create);
  m.def("drain", &Queue::drain_all, py::call_guard<py::gil_scoped_release>());

  // Local, so that two builds of this module do not collide.
  py::class_<Collectives, std::shared_ptr<Collectives>>(m, "Collectives", py::module_local())
      .def(py::init([](int descriptor, int rank, int size, int first, int cores, double timeout) {
        return std::make_shared<Collectives>(descriptor,
                                             Membership{rank, size, first, cores, timeout});
      }))
      .def("reach", [](Collectives& self, int lanes, bool are_equal, std::vector<int> ranks,
                       py::handle gloo) {
        const Hosts hosts{static_cast<int>(ranks.size()), lanes, are_equal};
        std::optional<Lane> lane;
        if (!gloo.is_none()) lane.emplace(backend_in(gloo), std::move(ranks));
        self.reach(hosts, std::move(lane));
      });

  m.def("create", [](py::handle carrier, py::handle gloo, py::object gpus,
                     std::shared_ptr<Collectives> collectives, double timeout) {
    const BackendPtr made = c10::make_intrusive<Backend>(
        backend_in(gloo), std::make_unique<PythonGpus>(std::move(gpus)), std::move(collectives),
        timeout);
    group_of(carrier).setBackend(at::kCPU, c10d::ProcessGroup::BackendType::CUSTOM, made);
  });
  m.def("timeout_of",
        [](py::handle ours) { return dynamic_cast<Backend&>(*backend_in(ours)).timeout(); });
  m.def("gpu_route_of", [](py::handle ours, at::Device device) {
    const GpuRoute& route = dynamic_cast<Backend&>(*backend_in(ours)).gpu_route(device);
    return std::pair(route.handle, route.most_bytes);
  });
}

}  // namespace opbuilder::allreduce
