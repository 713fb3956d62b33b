// Steps over the parts of a declaration, with no knowledge of what its names mean.
#pragma once

#include "tokens.h"

namespace trimmer {

// Returned in place of a token where the text is not understood.
constexpr Index kUnclear = 0;

inline Index after_attributes(const Source& s, Index at) {
  while (true) {
    if (s.is(at, {"__attribute__", "__attribute", "alignas"})) {
      at = s.next(at + 1);
    } else if (s[at] == "[" && s[at + 1] == "[") {
      at = s.next(at);
    } else {
      return at;
    }
  }
}

inline bool has_attribute(const Source& s, Index at, Index end, std::initializer_list<Text> names) {
  for (; at < end; at = s.next(at)) {
    if (s.has(at, after_attributes(s, at), names)) return true;
  }
  return false;
}

// A < may also be less-than, and then no > closes it within the declaration.
inline Index after_angles(const Source& s, Index at) {
  for (int depth = 0; !s.is(at, {";", "}", ")", "]"}); at = s.next(at)) {
    if (s[at] == "<" && (s.is_name(at - 1) || s[at - 1] == "template" || depth == 0)) ++depth;
    if (s[at] == ">" && --depth == 0) return at + 1;
    if (s[at] == "{" && !s.is(s.next(at), {",", ">", "(", ".", "&&", "||", "..."})) break;
  }
  return kUnclear;
}

// A name such as ::a::b<int>::c<char>.
struct Path {
  Index last = kUnclear;       // c
  Index arguments = kUnclear;  // The < after it.
  Index owner = kUnclear;      // b
  Index end = kUnclear;
  int qualifiers = 0;
};

// It also ends before the ~ or `operator` of a member's name.
inline Path read_path(const Source& s, Index at) {
  Path path;
  at += s[at] == "::";
  while (s.is_name(at += s[at] == "template")) {
    path.last = at++;
    path.arguments = s[at] == "<" ? at : kUnclear;
    if (path.arguments && !(at = after_angles(s, at))) return {};
    if (s[at] != "::") break;
    path = {kUnclear, kUnclear, path.last, kUnclear, path.qualifiers + 1};
    ++at;
  }
  path.end = at;
  return path;
}

// The constraint that follows `requires`.
inline Index after_constraint(const Source& s, Index at) {
  do {
    if (s[++at] == "requires") {
      at = s.next(s[at + 1] == "(" ? s.next(at + 1) : at + 1);
    } else if (s[at] == "(") {
      at = s.next(at);
    } else {
      const bool is_builtin = s[at + 1] == "(";
      at = is_builtin ? s.next(at + 1) : read_path(s, at).end;
    }
  } while (at && s.is(at, {"&&", "||"}));
  return at;
}

// The first of these tokens outside brackets and template arguments.
inline Index find(const Source& s, Index at, std::initializer_list<Text> choices) {
  while (at && !s.is(at, choices)) {
    if (s.is(at, {";", "}", ")", "]"})) return kUnclear;
    at = s[at] == "<" && s.is_name(at - 1) ? after_angles(s, at) : s.next(at);
  }
  return at;
}

// Calls `visit` with the first token of each entry in (...) or <...>, and the one after its last.
template <typename Visit>
void for_each_entry(const Source& s, Index open, Visit visit) {
  const Text close = s[open] == "(" ? ")" : ">";
  for (Index at = open + 1, end; (end = find(s, at, {",", close})); at = end + 1) {
    visit(at, end);
    if (s[end] == close) break;
  }
}

// The class of `const X<int>&`, with a name after it or not. Nothing, for any other form of type.
inline Path plain_type(const Source& s, Index at, Index end) {
  at = after_attributes(s, at);
  const Path path = read_path(s, at + (s[at] == "const"));
  for (at = path.end; path.last && at < end; ++at) {
    if (!s.is(at, {"const", "&", "&&", "*"}) && !(s.is_name(at) && at + 1 == end)) return {};
  }
  return path;
}

}  // namespace trimmer
