// Works out which classes must occur elsewhere, for a declaration to matter.
//
// A specialisation for X, or an operator that takes an X, has no bearing where there is no X.
#pragma once

#include "lookup.h"

namespace trimmer {

struct Class {
  Index name;
  Places places;
};

struct Conditions {
  // Without each of these, it cannot apply.
  std::vector<Class> needed;
  // Without each of these, it is hardly ever called.
  std::vector<Class> expected;
  // An operator's operands that others convert to. Without any of them, it is hardly ever called.
  std::vector<Class> converted;
  // Needed, unless a call gives the template's arguments.
  std::vector<Class> deduced;
  // The X of X::f.
  std::vector<Class> owner;
};

class ConditionReader {
 public:
  ConditionReader(const Source& source, const Lookup& lookup, const Declaration& declaration)
      : s(source), lookup_(lookup), d(declaration) {
    if (d.kind == Kind::kAssertion && d.parent < 0) {
      for (Index at = d.begin; at < d.end; ++at) add(result.needed, at);
    }
    if (d.path.arguments) need_arguments(d.path.arguments);
    if (d.path.owner && lookup.is_member(d)) {
      const Places places = lookup.facts(d.path.owner).classes & lookup.places(d.path.owner, d);
      if (places.any()) result.owner.push_back({d.path.owner, places});
      if (s[d.path.owner + 1] == "<") need_arguments(d.path.owner + 1);
    }
    if (d.kind == Kind::kFunction) read_parameters();
    // A using-declaration of its name must find something.
    if (!d.names.empty() && (lookup.facts(d.names[0]).targets & lookup.home(d)).any() &&
        d.kind == Kind::kFunction) {
      result.expected.insert(result.expected.end(), result.needed.begin(), result.needed.end());
      result.needed = result.deduced = {};
    }
  }

  Conditions result;

 private:
  bool add(std::vector<Class>& classes, Index at) const {
    const Places places = at && s.is_name(at) ? lookup_.class_at(at, d) : Places();
    if (places.any()) classes.push_back({at, places});
    return places.any();
  }

  // X<Y<Z>> matches only a type that is made of X, Y and Z.
  void need_arguments(Index open) {
    for_each_entry(s, open, [&](Index begin, Index end) {
      const Path type = plain_type(s, begin, end);
      if (add(result.needed, type.last) && type.arguments) need_arguments(type.arguments);
    });
  }

  bool is_deduced(const Path& type) const {
    bool found = false;
    if (!type.arguments) return found;
    for_each_entry(s, type.arguments, [&](Index first, Index last) {
      last -= s[last - 1] == "...";
      found = found || (last == first + 1 && lists(s, d.template_parameters, first));
    });
    return found;
  }

  void read_parameters() {
    // What a class declares stays with its definition outside, and with its other overloads.
    const bool is_free = d.parent < 0 && !lookup_.is_member(d);
    if (d.is_operator && (!is_free || s.is(d.path.end + 1, {"new", "delete"}))) return;
    if (!d.names.empty() && lookup_.facts(d.names[0]).is_virtual && !is_free) return;
    std::vector<Class> deduced;
    size_t count = 0;
    for_each_entry(s, d.parentheses, [&](Index begin, Index end) {
      ++count;
      const Path type = plain_type(s, begin, end);
      if (!type.last || s.has(type.end, end, {"*"})) return;
      // As in the constructors of IValue, which has one for each class that it can hold.
      if (d.is_constructor && s[type.last] == "intrusive_ptr" && type.arguments && s[end] == ")" &&
          count == 1) {
        add(result.expected, plain_type(s, type.arguments + 1, type.end - 1).last);
      }
      // A later declaration need not repeat a default argument.
      if (!d.is_operator && d.braces && d.parent < 0 && !is_free) return;
      const bool is_mutable = s[type.end] == "&" && !s.has(begin, end, {"const"});
      const bool converts = lookup_.facts(type.last).converts && !is_mutable;
      if (is_free && d.is_operator) {
        add(converts && !is_deduced(type) ? result.converted : result.needed, type.last);
      } else if (is_free && is_mutable) {
        add(result.needed, type.last);
      } else if (is_free && is_deduced(type)) {
        add(deduced, type.last);
        add(result.expected, type.last);
      } else if (!converts) {
        add(result.expected, type.last);
      }
    });
    // As in swap(X<T>&&, X<T>&&), where nothing but an X can tell T.
    for (const Class& other : deduced) count -= s[other.name] == s[deduced[0].name];
    if (count == 0) result.deduced = deduced;
  }

  const Source& s;
  const Lookup& lookup_;
  const Declaration& d;
};

}  // namespace trimmer
