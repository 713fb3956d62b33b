// Lets a module's next build bind the same C++ classes. Pybind11 knows a class by its type's name,
// so the old ones get other names. Old objects then go on working with old functions, and mixing
// the two builds raises a TypeError. It is compiled with -fno-access-control.
#include <dlfcn.h>
#include <pybind11/pybind11.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <string>

namespace {

const void* library_of(const void* address) {
  Dl_info info;
  return dladdr(address, &info) ? info.dli_fbase : nullptr;
}

bool rename(const std::type_info& type) {
  auto& name = const_cast<std::type_info&>(type).__name;
  const auto address = reinterpret_cast<uintptr_t>(&name);
  const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  if (mprotect(reinterpret_cast<void*>(address & ~(page - 1)), page, PROT_READ | PROT_WRITE)) {
    return false;
  }
  name = strdup((name + (".replaced" + std::to_string(address))).c_str());
  return true;
}

template <typename Map, typename Test>
void erase_where(Map& map, Test test) {
  for (auto at = map.begin(); at != map.end();) {
    at = test(*at) ? map.erase(at) : std::next(at);
  }
}

}  // namespace

// `address` is that of anything in the old module.
extern "C" void retire(const void* address) {
  const void* library = library_of(address);
  auto& internals = pybind11::detail::get_internals();
  for (const auto& [python_type, bound] : internals.registered_types_py) {
    // The others are Python's subclasses.
    pybind11::detail::type_info* info = bound.size() == 1 ? bound[0] : nullptr;
    if (!info || info->type != python_type ||
        library_of(reinterpret_cast<const void*>(info->dealloc)) != library) {
      continue;
    }
    const auto is_this = [&](const auto& item) { return item.second == info; };
    erase_where(internals.registered_types_cpp, is_this);
#if PYBIND11_INTERNALS_VERSION >= 12
    erase_where(internals.registered_types_cpp_fast, is_this);
#endif
    // A type that another library defines has not changed.
    if (library_of(info->cpptype) == library && rename(*info->cpptype) && !info->module_local) {
      internals.registered_types_cpp[*info->cpptype] = info;
    }
  }
#ifdef PYBIND11_HAS_NATIVE_ENUM
  erase_where(internals.native_enum_type_map,
              [&](const auto& item) { return library_of(item.first.name()) == library; });
#endif
}
