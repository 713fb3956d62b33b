// An operator library: importing it registers torch.ops.numa_ops.*, with no pybind11.
#include <ATen/ops/from_blob.h>
#include <numa.h>
#include <torch/library.h>

// A tensor of zeros whose memory is on this thread's NUMA node.
at::Tensor local_zeros(int64_t count) {
  TORCH_CHECK(count > 0, "count must be positive");
  const size_t bytes = count * sizeof(float);
  void* data = numa_available() < 0 ? numa_alloc(bytes) : numa_alloc_local(bytes);
  TORCH_CHECK(data != nullptr, "libnuma could not allocate ", bytes, " bytes");
  return at::from_blob(data, {count}, [bytes](void* memory) { numa_free(memory, bytes); });
}

TORCH_LIBRARY(numa_ops, m) { m.def("local_zeros", &local_zeros); }
