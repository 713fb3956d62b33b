// AT_DISPATCH_*(x.type(), ...) compiled until torch 2.6. This includes nothing, since the source
// may define macros before its own includes.
#pragma once

namespace at {
class DeprecatedTypeProperties;
}

namespace detail {
template <class Type = at::DeprecatedTypeProperties>
auto scalar_type(const at::DeprecatedTypeProperties& type) {
  return static_cast<const Type&>(type).scalarType();
}
}  // namespace detail
