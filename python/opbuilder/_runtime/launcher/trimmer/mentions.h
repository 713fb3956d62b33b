// Marks what the names in a declaration's text may refer to.
#pragma once

#include "marks.h"

namespace trimmer {

// What is left of a declaration.
enum class Form : char {
  kGone,
  kForward,    // A class without its definition.
  kSignature,  // A member function that nothing calls, without its definition.
  kHollow,     // A function without its body.
  kMoved,      // A function of pybind11 whose body is compiled apart.
  kWhole,
};

class Mentions {
 public:
  Mentions(Source& source, const Outline& outline, const Lookup& lookup, Marks& marks)
      : s(source), all_(outline.declarations), lookup_(lookup), marks_(marks) {}

  void mark_what_the_compiler_uses() {
    for (const char* name :
         {"type", "value", "tuple_size", "tuple_element", "initializer_list", "type_info",
          "strong_ordering", "weak_ordering", "partial_ordering", "less", "greater", "equal",
          "equivalent", "unordered", "terminate", "bad_array_new_length", "__impl"}) {
      marks_.seek(*s.word(name), lookup_.named("std") | Lookup::only(kMember), kDeclared);
    }
    const Places call = Places().set(kMember).set(kCalledBare).set(kByArgument);
    for (const char* name : {"begin", "end"}) marks_.seek(*s.word(name), call, kUsed);
    marks_.seek(*s.word("get"), Places(call).set(kWithArguments), kUsed);
    for (const Word* word : s.in_directives) marks_.seek(*word, Lookup::anywhere(), kUsed);
  }

  // A class's members are declarations of their own.
  void mark(const Declaration& d, Reach level, Form form) {
    Index end = form == Form::kWhole ? d.end : form == Form::kHollow ? d.braces : d.definition;
    if (d.kind == Kind::kClass && d.braces && form == Form::kWhole) end = d.braces;
    // Up to this token, any type may be looked into.
    Index strict = end;
    if (level != kUsed && (d.kind == Kind::kAlias || d.kind == Kind::kField)) strict = d.type;
    if (form == Form::kSignature) strict = d.is_template ? d.parentheses : d.type;
    // What a class is matched against gives no code.
    const Index code = d.kind == Kind::kClass && d.path.arguments ? d.path.end : d.begin;
    Index addressed = kUnclear;
    for (Index at = d.begin; at < end; ++at) {
      if (s[at] == "template" && s.is(at + 1, {"class", "struct"})) mark_instantiated(at);
      if (at >= strict && at != d.parentheses) {
        if (s.is(at, {"(", "{", "["})) strict = s.next(at);
        if (s[at] == "=" && d.kind != Kind::kAlias) strict = end;
      }
      if (s.is(at, {"&", "using"})) addressed = read_path(s, at + 1).last;
      if (!s.is_name(at)) continue;
      // A declaration of the plain function may give a builtin another symbol.
      if (s[at].size() > 10 && s[at].substr(0, 10) == "__builtin_") {
        marks_.seek(*s.word(s[at].substr(10)), Lookup::only(kFirstNamespace), kDeclared);
      }
      const Word& word = *s.tokens[at].word;
      if (!lookup_.is_declared(word)) continue;
      const bool is_own = !d.names.empty() && d.names.back() == at && d.kind != Kind::kUsing;
      if (at != d.path.last && !is_own) {
        Reach needed = level == kUsed && at >= code ? kUsed : kDeclared;
        if (at >= strict && may_be_incomplete(at, d)) needed = kNamed;
        mark_name(at, d, d.kind == Kind::kUsing ? level : needed, at == addressed);
      } else if (d.path.arguments || d.path.owner) {
        // It needs the declaration that it extends.
        const bool is_brief = d.kind == Kind::kClass && (form == Form::kForward || !d.braces);
        marks_.seek(word, lookup_.home(d), is_brief ? kNamed : kDeclared);
      }
    }
  }

 private:
  void mark_name(Index at, const Declaration& d, Reach level, bool is_addressed) {
    const Word& word = *s.tokens[at].word;
    Places places = lookup_.places(at, d);
    if (is_addressed && s[at - 1] != "&" && places[kMember]) places.set(kCalled).set(kCalledBare);
    // A library that sees a function of this name hardly means one in another namespace.
    if (places[kByArgument] && s.tokens[at].origin != kUser && s[at] != "swap" &&
        (places & lookup_.facts(at).functions).any()) {
      marks_.seek(word, Lookup::only(kByArgument), kDeclared);
      places.reset(kByArgument);
    }
    places[kWithArguments] = places.any() && s[at + 1] == "<";
    if (level == kUsed && is_by_value(at, d)) marks_[at].made |= lookup_.through_usings(at, places);
    marks_.seek(word, places, level, !is_variable(at));
  }

  // `template class X<int>;` defines each member of X, for other files.
  void mark_instantiated(Index at) {
    const Index name = read_path(s, after_attributes(s, at + 2)).last;
    if (!name || (at && s[at - 1] == "extern")) return;
    for (const Declaration& d : all_) {
      for (const Declaration* up = lookup_.outer(d); up; up = lookup_.outer(*up)) {
        if (s[up->path.last] != s[name]) continue;
        for (const Index member : d.names) {
          marks_.seek(*s.tokens[member].word, Lookup::anywhere(), kUsed);
        }
      }
    }
  }

  // The token after the type that is named here, if only a pointer or a reference to it is meant.
  Index after_pointee(Index at, Text other_holder) const {
    const Index after = s[at + 1] == "<" ? after_angles(s, at + 1) : at + 1;
    if (!after || s[after] == "::") return kUnclear;
    while (at > 2 && s[at - 1] == "::") at -= s.is_name(at - 2) ? 2 : 1;
    at -= at > 2 && s[at - 1] == "const";
    const bool is_held = at > 1 && s[at - 1] == "<" &&
                         s.is(at - 2, {"shared_ptr", "weak_ptr", "intrusive_ptr",
                                       "weak_intrusive_ptr", other_holder});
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
    const Index owner = lookup_.owner(d);
    const bool is_own = owner && s[owner] == s[at] && !d.braces;
    return d.kind != Kind::kUsing && !is_own && s[at + 1] != "::" && s[at - 1] != "~" &&
           !after_pointee(at, "unique_ptr");
  }

  // Most likely so, where one of ATen's operators has its name: index, size, mean.
  bool is_variable(Index at) const {
    if (s.is(at + 1, {"(", "<"}) || s.is(at - 1, {"::", "&", "0"})) return false;
    return s.tokens[at].origin == kUser ||
           (lookup_.facts(at).functions & lookup_.named("at")).any();
  }

  Source& s;
  const std::vector<Declaration>& all_;
  const Lookup& lookup_;
  Marks& marks_;
};

}  // namespace trimmer
