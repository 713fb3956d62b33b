// One declaration, as tokens.
#pragma once

#include "syntax.h"

namespace trimmer {

using Indices = std::vector<Index>;

enum class Kind : char {
  kUnread,  // The user's, or not understood. It stays as it is.
  kAssertion,
  kAlias,  // Or a concept.
  kUsing,
  kEnum,
  kClass,
  kVariable,
  kField,
  kFunction,
};

struct Declaration {
  Kind kind = Kind::kUnread;
  Index begin = 0, end = 0;
  Index space = 0;  // The namespace that it lies in.
  int parent = -1;  // The class that it lies in.

  // Lookup finds it by any of these. With none, the compiler may use it unasked.
  Indices names;
  Path path;  // Of the first name.
  // They hide whatever else has their names.
  Indices parameters, template_parameters, members;

  Index type = kUnclear;         // The first token after its template<...> and attributes.
  Index parentheses = kUnclear;  // Of a function's parameters.
  Index definition = kUnclear;   // The first token that a mere declaration of it lacks.
  Index braces = kUnclear;       // Of its body.

  bool is_template = false;  // With parameters, unlike template<>.
  bool is_friend = false, is_operator = false, is_constructor = false;
  bool is_plain = false;  // A function whose body nothing but the host's code generator needs.
  bool must_stay = false;
  bool is_root = false;  // A class with a member that is in the object, whether or not it is named.
};

inline bool lists(const Source& s, const Indices& names, Index at) {
  for (const Index other : names) {
    if (s.tokens[other].word == s.tokens[at].word) return true;
  }
  return false;
}

}  // namespace trimmer
