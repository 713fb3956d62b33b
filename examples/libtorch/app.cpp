// Calls the library's operator through torch's dispatcher, with no Python.
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/ops/arange.h>

#include <iostream>

int main() {
  const auto cube = c10::Dispatcher::singleton()
                        .findSchemaOrThrow("demo::cube", "")
                        .typed<at::Tensor(const at::Tensor&)>();
  std::cout << "the cubes of 0 to 3 sum to " << cube.call(at::arange(4)).sum().item().toInt()
            << "\n";
}
