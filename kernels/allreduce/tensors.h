// Tensors as the kernels see them.
#pragma once

#include <ATen/core/Tensor.h>

#include "formats.h"

namespace opbuilder::allreduce {

// kNone for a type that has no kernels.
inline DType type_of(const at::Tensor& x) {
  const at::ScalarType type = x.scalar_type();
  return type == at::kFloat      ? DType::kFloat32
         : type == at::kHalf     ? DType::kFloat16
         : type == at::kBFloat16 ? DType::kBFloat16
                                 : DType::kNone;
}

inline at::Tensor plain(const at::Tensor& x) {
  return x.is_neg() ? x.resolve_neg().contiguous() : x.contiguous();
}

inline char* address_of(const at::Tensor& x, int64_t element) {
  return static_cast<char*>(x.data_ptr()) + element * x.element_size();
}

}  // namespace opbuilder::allreduce
