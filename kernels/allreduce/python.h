// A Python object that may be dropped by a thread that does not hold the GIL.
#pragma once

#include <pybind11/pybind11.h>

#include <memory>
#include <utility>

namespace opbuilder::allreduce {

inline std::shared_ptr<pybind11::object> held_by_any_thread(pybind11::object object) {
  return {new pybind11::object(std::move(object)), [](pybind11::object* held) {
            // Torch may keep a process group until Python has ended.
            if (!Py_IsInitialized()) return;
            const pybind11::gil_scoped_acquire acquire;
            delete held;
          }};
}

}  // namespace opbuilder::allreduce
