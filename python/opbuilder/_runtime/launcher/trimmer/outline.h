// Divides the source into namespaces, and those and the libraries' classes into declarations.
#pragma once

#include "reader.h"

namespace trimmer {

struct Namespace {
  Text name;
  Index parent = 0;
  bool is_inline = false;
  std::vector<Text> uses;  // The last name in each of its using-directives.
};

class Outline {
 public:
  explicit Outline(const Source& source) : s(source) { read_namespace(0, s.count, 0); }

  std::vector<Namespace> namespaces{Namespace{}};
  // A class comes before its members.
  std::vector<Declaration> declarations;

 private:
  Index enter(Index parent, Text name) {
    for (Index at = 1; at < namespaces.size(); ++at) {
      if (namespaces[at].parent == parent && namespaces[at].name == name) return at;
    }
    namespaces.push_back({name, parent, false, {}});
    return namespaces.size() - 1;
  }

  void read_namespace(Index at, Index end, Index space) {
    while (at < end) {
      Index open = at + (s[at] == "inline"), inner = space;
      if (s[open] == "namespace") {
        while (!s.is(open = after_attributes(s, open + 1), {"{", "=", "}"})) {
          if (!s.is_name(open)) continue;
          const Index outer = inner;
          inner = enter(outer, s[open]);
          // An inline namespace is one with its parent. Only its first opening has to say so.
          namespaces[inner].is_inline |= s[at] == "inline" || s[open - 1] == "inline";
          if (namespaces[inner].is_inline) inner = outer;
        }
        if (s[open] == "=") namespaces[inner].uses.push_back(s[read_path(s, open + 1).last]);
      } else if (s[at] == "using" && s[at + 1] == "namespace") {
        namespaces[space].uses.push_back(s[read_path(s, at + 2).last]);
      } else if (s[at] == "extern" && s[at + 1] == "0") {
        open = at + 2;
      }
      if (open > at && s[open] == "{") {
        read_namespace(open + 1, s.tokens[open].close, inner);
        at = s.next(open);
      } else {
        at = read_declaration(at, end, space, -1);
      }
    }
  }

  Index read_declaration(Index begin, Index limit, Index space, int parent) {
    if (parent >= 0 && s.is(begin, {"public", "protected", "private"})) return begin + 2;
    Declaration unread;
    unread.begin = begin;
    unread.space = space;
    unread.parent = parent;
    Declaration d = unread;
    const Origin origin = s.tokens[begin].origin;
    const Text class_name = parent < 0 ? "" : s[declarations[parent].path.last];
    if (origin == kUser || !Reader(s, d, class_name).read() || d.end > limit ||
        s.tokens[d.end - 1].origin != origin) {
      unread.template_parameters = d.template_parameters;
      unread.end = end_of_unread(begin, limit);
      declarations.push_back(unread);
      if (is_always_emitted(unread)) {
        for (int up = parent; up >= 0; up = declarations[up].parent)
          declarations[up].is_root = true;
      }
      return unread.end;
    }
    d.must_stay = d.must_stay || origin == kCudaRuntime;
    d.is_plain = d.is_plain && origin != kCudaRuntime;
    if (parent >= 0 && !d.is_friend) {
      for (const Index name : d.names) declarations[parent].members.push_back(name);
    }
    if (d.kind == Kind::kClass || d.kind == Kind::kAlias || d.kind == Kind::kEnum) {
      for (const Index name : d.names)
        s.tokens[name].word->is_type |= d.kind != Kind::kEnum || name == d.path.last;
    }
    const int self = int(declarations.size());
    declarations.push_back(d);
    if (d.kind == Kind::kClass && d.braces) {
      const Index close = s.tokens[d.braces].close;
      for (Index at = d.braces + 1; at < close;) at = read_declaration(at, close, space, self);
    }
    return d.end;
  }

  // Such as a static member with an initialiser that runs when the module is loaded.
  bool is_always_emitted(const Declaration& member) const {
    if (member.parent < 0 || declarations[member.parent].is_template) return false;
    const Index first = after_attributes(s, member.begin);
    return (s.has(first, first + 3, {"static"}) && s.has(first, first + 3, {"inline"})) ||
           has_attribute(s, member.begin, member.end,
                         {"used", "__used__", "constructor", "destructor"});
  }

  // After a semicolon, or after braces that a new declaration follows.
  Index end_of_unread(Index at, Index limit) const {
    for (Index next = s.next(at); next < limit && s[at] != ";"; at = next, next = s.next(at)) {
      if (s[at] != "{") continue;
      const Index first = after_attributes(s, next);
      // Unlike the x in `struct {} x;`.
      const bool is_last = s.is(after_attributes(s, first + 1), {";", ",", "[", "="});
      if (!is_last && (std::isalpha(s[first][0] & 0xff) || s[first][0] == '_')) break;
    }
    return s.next(at);
  }

  const Source& s;
};

}  // namespace trimmer
