// Takes a loaded library's operators out of torch's dispatcher, so that its next build can register
// them. Torch has no interface for that, so this is compiled with -fno-access-control.
//
// An operator's entry is never freed, since Python and old code point at it. If its schema and C++
// signature stay, the new build takes the entry over, with what Python has registered for it.
// Otherwise the entry loses its name, and calling it raises.
#include <ATen/core/dispatch/Dispatcher.h>
#include <dlfcn.h>
#include <torch/library.h>

#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace {

struct Shape {
  std::string schema, signature, symbolic_signature;

  bool operator!=(const Shape& other) const { return text() != other.text(); }
  std::string text() const { return schema + '\n' + signature + '\n' + symbolic_signature + '\n'; }

  // A library may define an operator and leave its kernels to another.
  bool takes_kernels_of(const Shape& other) const {
    const auto agree = [](auto& a, auto& b) { return a.empty() || b.empty() || a == b; };
    return agree(signature, other.signature) && agree(symbolic_signature, other.symbolic_signature);
  }
};

struct Operator {
  c10::OperatorHandle handle;
  Shape shape;
};

std::map<std::string, Operator> all_operators() {
  auto& dispatcher = c10::Dispatcher::singleton();
  const auto name_of = [](auto& known) { return known ? known->signature.name() : std::string(); };
  std::map<std::string, Operator> found;
  for (const c10::OperatorName& name : dispatcher.getAllOpNames()) {
    const c10::OperatorHandle handle = *dispatcher.findOp(name);
    const auto& entry = handle.operatorDef_->op;
    Shape shape{handle.hasSchema() ? c10::toString(handle.schema()) : "",
                name_of(entry.cpp_signature_), name_of(entry.sym_cpp_signature_)};
    found.emplace(c10::toString(name), Operator{handle, shape});
  }
  return found;
}

std::map<std::string, Shape> parse(const char* description) {
  std::map<std::string, Shape> shapes;
  std::istringstream lines(description);
  for (std::string name; std::getline(lines, name);) {
    Shape& shape = shapes[name];
    for (std::string* part : {&shape.schema, &shape.signature, &shape.symbolic_signature}) {
      std::getline(lines, *part);
    }
  }
  return shapes;
}

// Each function's result. One that starts with ! is a refusal.
const char* answer(std::string text) {
  static std::string kept;
  return (kept = std::move(text)).c_str();
}

}  // namespace

// For a process of its own: what the library at `path` registers.
extern "C" const char* describe(const char* path) {
  const auto before = all_operators();
  if (!dlopen(path, RTLD_NOW)) {
    return answer(std::string("!") + dlerror());
  }
  std::string text;
  for (const auto& [name, now] : all_operators()) {
    if (!before.count(name) || before.at(name).shape != now.shape) {
      text += name + '\n' + now.shape.text();
    }
  }
  return answer(text);
}

// Gives the names of the operators that the library in `description` adds, changes or lacks.
extern "C" const char* retire(torch::Library** libraries, size_t count, const char* description) {
  const auto before = all_operators();
  const auto next = parse(description);
  for (const auto& [name, shape] : next) {
    if (shape.schema.empty() && before.count(name) &&
        !before.at(name).shape.takes_kernels_of(shape)) {
      return answer("!the C++ signature of " + name +
                    " has changed, and another library defines it");
    }
  }

  for (const auto& [name, old] : before) {
    ++old.handle.operatorDef_->def_and_impl_count;
  }
  for (size_t i = 0; i < count; ++i) {
    libraries[i]->registrars_.clear();
  }
  std::string changed;
  for (const auto& [name, shape] : next) {
    changed += before.count(name) ? "" : name + '\n';
  }
  for (const auto& [name, old] : before) {
    size_t& uses = old.handle.operatorDef_->def_and_impl_count;
    if (old.shape.schema.empty() || old.handle.hasSchema()) {
      uses -= uses > 1;
      continue;
    }
    const auto heir = next.find(name);
    if (heir == next.end() || heir->second.schema != old.shape.schema ||
        !old.shape.takes_kernels_of(heir->second)) {
      c10::Dispatcher::singleton().operatorLookupTable_.write(
          [key = old.handle.operator_name()](auto& table) { table.erase(key); });
      changed += name + '\n';
    }
  }
  return answer(changed);
}
