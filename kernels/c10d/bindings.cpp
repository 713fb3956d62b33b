// The private module behind the backend "opbuilder". opbuilder/comm/_backend.py sets it up.
#include <pybind11/stl.h>
#include <torch/csrc/utils/pybind.h>

#include <utility>

#include "backend.h"
#include "python.h"

namespace opbuilder::allreduce {
namespace {

// opbuilder/comm/_kernels.py refuses a module with another number.
constexpr int kInterface = 1;

// Over a Gpus of opbuilder/comm/_gpus.py.
class PythonGpus : public Gpus {
 public:
  explicit PythonGpus(py::object gpus) : gpus_(held_by_any_thread(std::move(gpus))) {}

  bool exist() override { return call<bool>("exist"); }
  BackendPtr nccl() override { return call<BackendPtr>("nccl"); }
  void close() override { call<void>("close"); }

  GpuRoute open(at::Device device) override {
    using Found = std::tuple<BackendPtr, int64_t, int64_t>;
    auto [backend, handle, most_bytes] = call<Found>("open", device);
    return {device, std::move(backend), handle, most_bytes};
  }

 private:
  template <class Result, class... Arguments>
  Result call(const char* method, Arguments... arguments) {
    const py::gil_scoped_acquire acquire;
    return gpus_->attr(method)(arguments...).template cast<Result>();
  }

  std::shared_ptr<py::object> gpus_;
};

}  // namespace

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) {
  Queue::set_interrupt_check(run_signal_handlers);
  m.attr("interface") = kInterface;
  m.attr("max_ranks") = kMaxRanks;
  m.def("create_segment", &Segment::create);
  m.def("drain", &Queue::drain_all, py::call_guard<py::gil_scoped_release>());
  m.def("knows_torch_classes",
        [] { return py::detail::get_type_info(typeid(c10d::Backend)) != nullptr; });

  // Local, so that two builds of this module do not collide.
  py::class_<Collectives, std::shared_ptr<Collectives>>(m, "Collectives", py::module_local())
      .def(py::init([](int descriptor, int rank, int size, int first, int cores, double timeout) {
        return std::make_shared<Collectives>(descriptor,
                                             Membership{rank, size, first, cores, timeout});
      }))
      .def("reach", [](Collectives& self, int lanes, bool are_equal, std::vector<int> ranks,
                       std::optional<BackendPtr> gloo) {
        const Hosts hosts{static_cast<int>(ranks.size()), lanes, are_equal};
        self.reach(hosts, gloo ? std::optional(Lane(*gloo, std::move(ranks))) : std::nullopt);
      });

  m.def("create",
        [](BackendPtr gloo, py::object gpus, std::shared_ptr<Collectives> collectives,
           double timeout) -> BackendPtr {
          return c10::make_intrusive<Backend>(std::move(gloo),
                                              std::make_unique<PythonGpus>(std::move(gpus)),
                                              std::move(collectives), timeout);
        });
  m.def("timeout_of", [](const BackendPtr& backend) {
    const auto* const ours = dynamic_cast<const Backend*>(backend.get());
    return ours ? std::optional(ours->timeout()) : std::nullopt;
  });
}

}  // namespace opbuilder::allreduce
