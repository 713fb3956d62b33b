// Finds how much of each declaration the source needs.
//
// A declaration stays if a name in any text that stays may refer to it, so each lookup finds all
// that it would have found. Whether a function is *used* is only an estimate, which main.cpp makes
// safe: a body that was wrongly left out fails the compile.
#pragma once

#include "conditions.h"

namespace trimmer {

enum Reach : unsigned char {
  kNone,
  kNamed,     // Only pointers to it occur, so a class needs no definition.
  kDeclared,  // Lookup may find it, but no code is made from it.
  kUsed,
};

// What is left of a declaration.
enum class Form : char {
  kGone,
  kForward,    // A class without its definition.
  kSignature,  // A member function that nothing calls, without its definition.
  kHollow,     // A function without its body.
  kMoved,      // A function of pybind11 whose body is compiled apart.
  kWhole,
};

enum class Purpose { kHost, kDevice, kMovePybind };

class Reacher {
 public:
  Reacher(Source& source, const Outline& outline, Purpose purpose)
      : reach(outline.declarations.size(), kNone),
        form(reach.size(), Form::kGone),
        s(source),
        all_(outline.declarations),
        lookup_(source, outline),
        purpose_(purpose),
        marks_(source.word_count()) {
    for (const Declaration& d : all_) {
      conditions_.push_back(ConditionReader(s, lookup_, d).result);
      const bool may_be_kernel = s.tokens[d.begin].origin == kLibrary && d.parent < 0 && purpose == Purpose::kDevice;
      has_kernels_ = has_kernels_ || (may_be_kernel && has_attribute(s, d.begin, d.end, {"global"}));
    }
    mark_what_the_compiler_uses();
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (size_t at = 0; at < all_.size(); ++at) has_grown = update(at) || has_grown;
    }
  }

  std::vector<Reach> reach;
  std::vector<Form> form;

 private:
  // For each reach: where a name is looked for, and where a class of that name has been reached.
  struct Marks {
    Places sought[kUsed + 1], classes[kUsed + 1];
    Places called;  // Where it is looked for as a function that is used.
    Places made;  // Where it is looked for as a type that is not behind a pointer.
  };

  Marks& marks(const Word& word) const {
    std::unique_ptr<Marks>& found = marks_[word.number];
    if (!found) found = std::make_unique<Marks>();
    return *found;
  }

  void mark(const Word& word, const Places& places, Reach level, bool may_be_function = true) {
    if (!lookup_.is_declared(word)) return;
#ifdef WHY
    cause(word, places, level);
#endif
    for (int lower = kNamed; lower <= level; ++lower) marks(word).sought[lower] |= places;
    if (level == kUsed && may_be_function) marks(word).called |= places;
  }

  void mark_what_the_compiler_uses() {
    for (const char* name : {"type", "value", "tuple_size", "tuple_element", "initializer_list",
                             "type_info", "strong_ordering", "weak_ordering", "partial_ordering",
                             "less", "greater", "equal", "equivalent", "unordered", "terminate",
                             "bad_array_new_length", "__impl"}) {
      mark(*s.word(name), lookup_.named("std") | Lookup::only(kMember), kDeclared);
    }
    const Places call = Places().set(kMember).set(kCalledBare).set(kByArgument);
    for (const char* name : {"begin", "end"}) mark(*s.word(name), call, kUsed);
    mark(*s.word("get"), Places(call).set(kWithArguments), kUsed);
    for (const Word* word : s.in_directives) mark(*word, Lookup::anywhere(), kUsed);
  }

  bool is_sought(Index name, const Places& places, Reach level) const {
    return (marks(*s.tokens[name].word).sought[level] & places).any();
  }

  // How many of these classes have been reached.
  size_t count(const std::vector<Class>& classes, Reach level) const {
    size_t found = 0;
    for (const Class& c : classes) found += (marks(*s.tokens[c.name].word).classes[level] & c.places).any();
    return found;
  }

  bool are_all(const std::vector<Class>& classes, Reach level) const {
    return count(classes, level) == classes.size();
  }

  // The calls that a member function can answer.
  Places calls(const Declaration& d) const {
    const bool is_static = d.parent < 0 ? lookup_.facts(d.names[0]).is_static : s.has(d.type, d.path.last, {"static"});
    if (is_static) return Lookup::only(kMember);  // It may be passed on, by its name alone.
    const Index first = d.parentheses + 1, comma = find(s, first, {",", ")"});
    if (first == comma || (s[first] == "void" && first + 1 == comma)) return Lookup::only(kCalledBare);
    // Only the declaration in the class has the default arguments.
    const bool has_default = d.parent < 0 && lookup_.facts(d.names[0]).has_default;
    return Lookup::only(kCalled).set(kCalledBare, !comma || has_default || s.has(first, comma, {"=", "..."}));
  }

  bool is_virtual(const Declaration& d) const {
    return d.kind == Kind::kFunction && lookup_.is_member(d) && !d.names.empty() &&
           lookup_.facts(d.names[0]).is_virtual;
  }

  bool is_named(const Declaration& d, Reach level) const {
    if (d.names.empty() && d.is_operator && d.kind == Kind::kFunction && d.parent < 0 && !d.path.owner) {
      const Places home = lookup_.home(d);
      return (home & (with_types_[level] | with_operators_[level])).any();
    }
    // A polymorphic class that is only ever pointed to is made, and called, elsewhere.
    const Index owner = d.parent >= 0 ? all_[d.parent].path.last : d.path.owner;
    const bool is_made = level != kUsed || !owner || !lookup_.facts(owner).is_polymorphic ||
                         (marks(*s.tokens[owner].word).made & (d.parent >= 0 ? lookup_.home(all_[d.parent]) : lookup_.places(owner, d))).any();
    if (d.names.empty()) return is_made || !(d.is_constructor || (d.is_operator && s[d.path.end + 1] == "("));
    // A virtual function has its place in the table, and its body may be written with the table.
    if (is_virtual(d) && (level != kUsed || (d.braces && is_made))) return true;
    // What a pointer points to is not constructed or destroyed with it.
    if (d.kind == Kind::kField && (s[d.end - 2] != s[d.path.last] || !s.is(d.path.last - 1, {"*", "&"}))) return true;
    Places places = lookup_.home(d);
    const bool is_function = d.kind == Kind::kFunction;
    if (is_function && level == kUsed && lookup_.is_member(d)) places = calls(d);
    // An argument leads to a namespace only if a type is declared there.
    const bool has_types = d.is_friend || (places & with_types_[level]).any();
    places[kByArgument] = (is_function || d.kind == Kind::kUsing) && !lookup_.is_member(d) && has_types;
    if (is_function && level == kUsed) return (marks(*s.tokens[d.names[0]].word).called & places).any();
    for (const Index name : d.names) {
      if (is_sought(name, places, level)) return true;
    }
    return false;
  }

  Reach reach_of(size_t at) const {
    const Declaration& d = all_[at];
    const Conditions& c = conditions_[at];
    const Reach outer = d.parent < 0 ? kUsed : reach[d.parent];
    if (outer < kDeclared) return kNone;
    if (d.is_root) return kUsed;
    const bool may_be_unsought = d.parent < 0 && !d.path.owner && d.names.size() == 1;
    if (may_be_unsought && !marks_[s.number(d.names[0])] && !d.must_stay && !is_cudas_constant(d)) return kNone;
    if (!d.must_stay && !is_cudas_constant(d)) {
      if (!is_named(d, kNamed) || !are_all(c.needed, kNamed) || !are_all(c.owner, kDeclared)) return kNone;
      if (!are_all(c.deduced, kNamed) && !is_sought(d.names[0], Lookup::only(kWithArguments), kNamed)) return kNone;
    }
    const bool is_likely = c.converted.empty() || !c.needed.empty() || count(c.converted, kUsed);
    if (outer == kUsed && is_likely && is_named(d, kUsed) && are_all(c.needed, kUsed) &&
        are_all(c.owner, kUsed) && are_all(c.expected, kUsed)) {
      return d.kind == Kind::kAssertion ? kDeclared : kUsed;
    }
    if (d.kind != Kind::kClass || d.must_stay || d.path.owner || is_named(d, kDeclared)) return kDeclared;
    // An argument may be converted to it, with no mention of its name.
    return lookup_.facts(d.path.last).converts ? kDeclared : kNamed;
  }

  // CUDA's libraries make a constant __device__ in one of nvcc's passes, and the other must have it.
  bool is_cudas_constant(const Declaration& d) const {
    const Text library = lookup_.outermost(d);
    return d.kind == Kind::kVariable && d.parent < 0 && !d.is_template && (library == "cuda" || library == "thrust" || library == "cub");
  }

  // One that would hardly be inlined, and that another file can define.
  bool can_move(const Declaration& d) const {
    if (!d.is_plain || !d.braces || d.end - d.definition < 30 || d.end >= s.first_own) return false;
    if (lookup_.outermost(d) != "pybind11" || d.is_friend) return false;
    if (d.parent < 0 && s.has(d.type, d.parentheses, {"static", "0"})) return false;
    if (has_attribute(s, d.begin, d.definition, {"always_inline"})) return false;
    return !is_in_template(d) && !s.has(d.begin, d.definition, {"virtual", "override"});
  }

  bool is_in_template(const Declaration& d) const {
    return s[d.begin] == "template" || (d.parent >= 0 && is_in_template(all_[d.parent]));
  }

  // A body matters to the GPU only if it leads to the instantiation of a kernel. One that is no
  // template cannot lead to the user's, and only ATen's headers have kernels of their own.
  bool is_for_the_host_alone(const Declaration& d) const {
    if (!d.is_plain || !d.braces || is_in_template(d)) return false;
    const Text library = lookup_.outermost(d);
    return library == "pybind11" || library == "torch" || library == "c10";
  }

  Form form_of(size_t at, Reach level) const {
    const Declaration& d = all_[at];
    if (level == kNone) return Form::kGone;
    if (level == kNamed && d.braces) return Form::kForward;
    if (level == kUsed && purpose_ == Purpose::kMovePybind && can_move(d)) return Form::kMoved;
    if (level == kUsed && purpose_ == Purpose::kDevice && is_for_the_host_alone(d)) return Form::kHollow;
    // Only the host's pass would notice if a body that launches a kernel were missed.
    if (purpose_ == Purpose::kDevice && has_kernels_) return Form::kWhole;
    if (level == kUsed || !d.is_plain) return Form::kWhole;
    if (d.parent >= 0 && !d.is_friend) {
      if (reach[d.parent] != kUsed) return Form::kSignature;
      if ((is_virtual(d) || d.braces) && !d.names.empty() && !is_named(d, kUsed)) return Form::kSignature;
    }
    if (d.parent < 0 && !are_all(conditions_[at].owner, kUsed)) return Form::kGone;
    return d.braces ? Form::kHollow : Form::kWhole;
  }

  bool declares_type(const Declaration& d) const {
    if (d.kind != Kind::kUnread && d.kind != Kind::kAlias) return d.kind == Kind::kClass || d.kind == Kind::kEnum;
    for (Index at = d.begin; at < d.end; at = s.next(at)) {
      const bool is_key = s.is(at, {"class", "struct", "union", "enum"});
      if (is_key && !s.is(at - 1, {"<", ","})) return true;
    }
    return false;
  }

  bool update(size_t at) {
    if (reach[at] == kUsed) return false;
    const Declaration& d = all_[at];
    const Reach level = reach_of(at);
    const Form kept = form_of(at, level);
    if (level == reach[at] && kept == form[at]) return false;
    reach[at] = level;
    form[at] = kept;
#ifdef WHY
    why(at);
#endif
    if ((d.kind == Kind::kClass || d.kind == Kind::kEnum) && d.path.last && !d.is_friend) {
      Marks& own = marks(*s.tokens[d.path.last].word);
      for (int lower = kNamed; lower <= level; ++lower) own.classes[lower] |= lookup_.home(d);
    }
    const bool is_users = s.tokens[d.begin].origin == kUser;
    if (d.parent < 0 && (is_users || declares_type(d))) {
      for (int lower = kNamed; lower <= level; ++lower) with_types_[lower] |= lookup_.home(d);
    }
    if (d.kind != Kind::kUnread || is_users || s.has(d.begin, d.end, {"(", "{"})) {
      for (int lower = kNamed; lower <= level; ++lower) with_operators_[lower] |= lookup_.around(d);
    }
    if (kept != Form::kGone) mark_text(d, level, kept);
    return true;
  }

  // The token after the type that is named here, if only a pointer or a reference to it is meant.
  Index after_pointee(Index at, Text other_holder) const {
    const Index after = s[at + 1] == "<" ? after_angles(s, at + 1) : at + 1;
    if (!after || s[after] == "::") return kUnclear;
    while (s[at - 1] == "::") at -= s.is_name(at - 2) ? 2 : 1;
    at -= s[at - 1] == "const";
    const bool is_held = s[at - 1] == "<" && s.is(at - 2, {"shared_ptr", "weak_ptr", "intrusive_ptr", "weak_intrusive_ptr", other_holder});
    return is_held || s.is(after, {"*", "&", "&&"}) ? after : kUnclear;
  }

  // Whether the type at this token, in a signature or a member, can be incomplete.
  bool may_be_incomplete(Index at, const Declaration& d) const {
    Index after = after_pointee(at, "");
    if (!after || (s[after][0] == '&' && d.kind != Kind::kFunction)) return false;
    // An initialiser, or a default argument, is compiled where it stands.
    while (after < d.end && !s.is(after, {",", ")", ";", "=", "{"})) after = s.next(after);
    return !s.is(after, {"=", "{"}) || s[after + 1] == "nullptr";
  }

  bool is_by_value(Index at, const Declaration& d) const {
    if (!lookup_.facts(at).is_polymorphic) return false;
    const Index owner = d.parent >= 0 ? all_[d.parent].path.last : d.path.owner;
    const bool is_own = owner && s[owner] == s[at] && !d.braces;
    return d.kind != Kind::kUsing && !is_own && s[at + 1] != "::" && s[at - 1] != "~" && !after_pointee(at, "unique_ptr");
  }

  // Most likely so, where one of ATen's operators has its name: index, size, mean.
  bool is_variable(Index at) const {
    if (s.is(at + 1, {"(", "<"}) || s.is(at - 1, {"::", "&", "0"})) return false;
    return s.tokens[at].origin == kUser || (lookup_.facts(at).functions & lookup_.named("at")).any();
  }

  void mark_text(const Declaration& d, Reach level, Form kept) {
    Index end = (d.kind == Kind::kClass && d.braces) || kept == Form::kHollow ? d.braces : d.end;
    if (kept == Form::kForward || kept == Form::kSignature || kept == Form::kMoved) end = d.definition;
    // Up to this token, any type may be looked into.
    Index strict = end;
    if (level != kUsed && (d.kind == Kind::kAlias || d.kind == Kind::kField)) strict = d.type;
    if (kept == Form::kSignature) strict = d.is_template ? d.parentheses : d.type;
    // What a class is matched against gives no code.
    const bool is_matched = d.kind == Kind::kClass && d.path.arguments;
    const Index code = is_matched ? d.path.end : d.begin;
    Index addressed = kUnclear;
    for (Index at = d.begin; at < end; ++at) {
      const Word& word = *s.tokens[at].word;
      if (s[at] == "template" && s.is(at + 1, {"class", "struct"})) mark_instantiated(at);
      if (at >= strict && at != d.parentheses) {
        if (s.is(at, {"(", "{", "["})) strict = s.next(at);
        if (s[at] == "=" && d.kind != Kind::kAlias) strict = end;
      }
      if (s.is(at, {"&", "using"})) addressed = read_path(s, at + 1).last;
      if (!word.is_name) continue;
      // A declaration of the plain function may give a builtin another symbol.
      if (word.text.size() > 10 && word.text.substr(0, 10) == "__builtin_") {
        mark(*s.word(word.text.substr(10)), Lookup::only(kFirstNamespace), kDeclared);
      }
      if (!lookup_.is_declared(word)) continue;
      if (at == d.path.last || (d.kind != Kind::kUsing && !d.names.empty() && d.names.back() == at)) {
        // It needs the declaration that it extends.
        const bool is_brief = d.kind == Kind::kClass && (kept == Form::kForward || !d.braces);
        if (d.path.arguments || d.path.owner) mark(word, lookup_.home(d), is_brief ? kNamed : kDeclared);
        continue;
      }
      Places places = lookup_.places(at, d);
      if (at == addressed && s[at - 1] != "&" && places[kMember]) places.set(kCalled).set(kCalledBare);
      // A library that sees a function of this name hardly means one in another namespace.
      if (places[kByArgument] && s.tokens[at].origin != kUser && s[at] != "swap" &&
          (places & lookup_.facts(at).functions).any()) {
        mark(word, Lookup::only(kByArgument), kDeclared);
        places.reset(kByArgument);
      }
      places[kWithArguments] = places.any() && s[at + 1] == "<";
      if (level == kUsed && at >= code && is_by_value(at, d)) marks(word).made |= lookup_.through_usings(at, places);
      const bool is_weak = d.kind == Kind::kUsing ? !is_named(d, kDeclared) : at >= strict && may_be_incomplete(at, d);
      mark(word, places, is_weak ? kNamed : level == kUsed && at >= code ? kUsed : kDeclared, !is_variable(at));
    }
  }

  // `template class X<int>;` defines each member of X, for other files.
  void mark_instantiated(Index at) {
    const Index name = read_path(s, after_attributes(s, at + 2)).last;
    if (!name || (at && s[at - 1] == "extern")) return;
    for (const Declaration& d : all_) {
      for (const Declaration* up = lookup_.outer(d); up; up = lookup_.outer(*up)) {
        if (s[up->path.last] != s[name]) continue;
        for (const Index member : d.names) mark(*s.tokens[member].word, Lookup::anywhere(), kUsed);
      }
    }
  }
#ifdef WHY
#include "/tmp/w/x/why.h"
#endif

  Source& s;
  const std::vector<Declaration>& all_;
  const Lookup lookup_;
  const Purpose purpose_;
  bool has_kernels_ = false;  // In the libraries.
  std::vector<Conditions> conditions_;
  // The namespaces in which an operator is found: by its arguments, and by the code that sees them.
  Places with_types_[kUsed + 1], with_operators_[kUsed + 1];
  mutable std::vector<std::unique_ptr<Marks>> marks_;
};

}  // namespace trimmer
