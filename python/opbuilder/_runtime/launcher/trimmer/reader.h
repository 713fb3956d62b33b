// Reads one declaration. Where it cannot tell what that is, or what it does, it gives up.
#pragma once

#include "declaration.h"

namespace trimmer {

class Reader {
 public:
  // `class_name` is that of the class around it.
  Reader(const Source& source, Declaration& declaration, Text class_name)
      : s(source), d(declaration), class_name_(class_name) {}

  bool read() {
    Index at = d.begin + (s[d.begin] == "__extension__");
    while (s[at] == "template" && s[at + 1] == "<") {
      d.is_template = d.is_template || s[at + 2] != ">";
      name_parameters(d.template_parameters, at + 1);
      at = after_angles(s, at + 1);
      if (at && s[at] == "requires") at = after_constraint(s, at);
      if (!at) return false;
    }
    // An explicit instantiation defines symbols, unless it is extern.
    if (s[at] == "template") return false;
    if (s[at] == "extern" && s[at + 1] == "template") at += 2;
    d.type = at = after_attributes(s, at);
    if (s[at] == "static_assert") return ends(Kind::kAssertion, at);
    if (s.is(at, {"using", "concept"})) return read_alias(at);
    if (s[at] == "typedef") return read_typedef(at);
    if (s[at] == "enum") return read_enum(at);
    d.is_friend = s[at] == "friend";
    if (s.is(at + d.is_friend, {"class", "struct", "union"})) {
      d.path = read_path(s, after_attributes(s, at + d.is_friend + 1));
      if (!d.path.last) return false;
      if (s.is(d.path.end, {";", ":", "{", "final"})) return read_class();
    }
    return read_function_or_variable(at);
  }

 private:
  bool ends(Kind kind, Index at) {
    while (!s.is(at, {";", "}"})) at = s.next(at);
    d.kind = kind;
    d.end = at + 1;
    if (d.path.last) d.names.insert(d.names.begin(), d.path.last);
    return s[at] == ";";
  }

  void name_parameters(Indices& names, Index open) const {
    for_each_entry(s, open, [&](Index begin, Index end) {
      const Index last = find(s, begin, {"=", s[end]}) - 1;
      if (last <= begin || last >= end || !s.is_name(last)) return;
      const bool is_type = s[open] == "(" && s.is(last - 1, {"struct", "class", "enum", "union"});
      if (is_type || s.is(last - 1, {"::", "const", "volatile", ")", "]"})) return;
      // Not `void f(handle handle)`, which still needs the type.
      if (!s.has(d.begin, last, {s[last]})) names.push_back(last);
    });
  }

  void name_enumerators(Indices& names, Index open) const {
    for (Index at = open + 1; at < s.tokens[open].close; at = s.next(at)) {
      if (s.is(at - 1, {"{", ","}) && s.is_name(at)) names.push_back(at);
    }
  }

  bool read_alias(Index at) {
    if (s[after_attributes(s, at + 2)] == "=") {
      d.path.last = at + 1;
      return ends(Kind::kAlias, at);
    }
    const Path used = read_path(s, at + 1);
    // In a class it may bring in constructors, or change the access to a virtual function.
    const Index name = s[used.end + 1] == "0" ? used.end + 2 : used.last;
    if (d.parent >= 0 || !used.end || !name || s[name + 1] != ";") return false;
    d.names = {name};
    return ends(Kind::kUsing, at);
  }

  bool read_typedef(Index at) {
    const Index first = at;
    if (!ends(Kind::kAlias, at)) return false;
    bool has_declarator = false;
    for (++at; at && at < d.end; at = s[at] == "<" ? after_angles(s, at) : s.next(at)) {
      at = after_attributes(s, at);
      if (s[at] == "{" && s.has(first, at, {"enum"})) name_enumerators(d.names, at);
      const Index name = s[at] == "(" && s[at + 1] == "*" ? at + 2 : at;
      if (!s.is_name(name)) continue;
      const bool is_tag = s.is(name - 1, {"struct", "class", "union", "enum"});
      const bool is_declarator = s.is(after_attributes(s, name + 1), {";", ",", "[", ")"});
      if (is_tag || is_declarator) d.names.push_back(name);
      has_declarator = has_declarator || is_declarator;
    }
    return at && has_declarator;
  }

  bool read_enum(Index at) {
    const bool is_scoped = s.is(at + 1, {"class", "struct"});
    d.path = read_path(s, after_attributes(s, at + 1 + is_scoped));
    if (!d.path.end || !s.is(d.path.end, {"{", ":", ";"}) || !ends(Kind::kEnum, at)) return false;
    const Index open = find(s, d.path.end, {"{"});
    if (open) name_enumerators(is_scoped ? d.parameters : d.names, open);
    return !open || after_attributes(s, s.next(open)) == d.end - 1;
  }

  bool read_class() {
    if (s[d.path.end] == ";") return ends(Kind::kClass, d.path.end);
    d.definition = d.path.end;
    d.braces = find(s, d.path.end, {"{"});
    const bool declares_nothing_else = s[after_attributes(s, s.next(d.braces))] == ";";
    return d.braces && declares_nothing_else && ends(Kind::kClass, d.braces);
  }

  bool read_function_or_variable(Index at) {
    d.path = {};
    while (!s.is(at = after_attributes(s, at), {"(", ";", "=", "{", "[", ":", ",", "operator"})) {
      if (s.is(at, {"decltype", "__decltype", "__typeof", "__typeof__", "explicit"})) {
        at = s[at + 1] == "(" ? s.next(at + 1) : at + 1;
      } else if (s.is_name(at) || s[at] == "::") {
        d.path = read_path(s, at);
        if (!(at = d.path.end)) return false;
        if (s[at] == "~" && d.path.owner) at += 2;
      } else if (s.is(at, {"}", ")", "]", "<", "asm", "__asm", "__asm__"})) {
        return false;
      } else {
        d.is_friend = d.is_friend || s[at] == "friend";
        d.path = {};
        ++at;
      }
    }
    if (s[at] == "operator") {
      d.is_operator = true;
      if (d.path.end != at || d.path.last) d.path = {};
      d.path.end = at;
      at += s[at + 1] == "(" ? 3 : 2;
      while (!s.is(at, {"(", ";", "}"})) at = s.next(at);
    } else if (!d.path.last && !d.path.owner) {
      return false;
    }
    if (s[at] != "(") return !d.is_operator && read_variable(at);
    // A pointer to a function or to a member, or a name in parentheses.
    const Path inside = read_path(s, at + 1);
    if (s.is(at + 1, {"*", "&", "("}) || (inside.owner && !inside.last)) return false;
    return s[s.next(at)] != "(" && read_function(at);
  }

  bool read_variable(Index at) {
    const auto has = [&](std::initializer_list<Text> words) { return s.has(d.begin, at, words); };
    if (!d.path.last || d.is_friend || find(s, at, {","})) return false;
    if (has_attribute(s, d.begin, at, {"used", "__used__", "device", "constant", "managed"}))
      return false;
    if (d.parent >= 0 && !has({"static"})) {
      d.must_stay = true;
      return ends(Kind::kField, at);
    }
    const bool is_declaration = has({"extern"}) || (d.parent >= 0 && !has({"inline"}));
    // Any other definition may run code when the module is loaded.
    const bool is_inert =
        (is_declaration && !find(s, at, {"=", "{"})) || has({"constexpr"}) || d.is_template;
    return ends(Kind::kVariable, at) && (is_inert || is_python_table(at));
  }

  // Pybind11 has some, which are C structs and name its functions.
  bool is_python_table(Index at) const {
    if (s[d.type] != "static" || s[d.type + 1].substr(0, 2) != "Py") return false;
    for (; at < d.end; ++at) {
      if (s.is_name(at) && s[at + 1] == "(") return false;
    }
    return true;
  }

  // Unlike the arguments in `Registry registry(name);`.
  bool are_parameters(Index open) const {
    const Index at = after_attributes(s, open + 1);
    if (s.is(at, {")", "const", "struct"})) return true;
    const Path type = read_path(s, at);
    const Index after = type.last ? type.end : at + 1;
    if (s[after] == "(") return s[after + 1] == "*" && s[s.next(after)] == "(";
    if (!type.last)
      return std::isalpha(s[at][0] & 0xff) && !s.is(at, {"new", "sizeof"}) && s[after] != "{";
    return s.is_name(type.end) || (s.tokens[type.last].word->is_type &&
                                   s.is(type.end, {"&", "&&", "*", ",", ")", "const"}));
  }

  // The opening brace of the body, or the semicolon.
  Index after_signature(Index at) {
    while ((at = find(s, at, {"{", ";", ":", ",", "requires", "try"})) && s[at] == "requires") {
      at = after_constraint(s, at);
    }
    d.definition = at;
    if (at && s[at] == ":") {
      do {
        at = find(s, at + 1, {"(", "{"});
        if (at) at = s.next(at) + (s[s.next(at)] == "...");
      } while (at && s[at] == ",");
    }
    return at && s.is(at, {"{", ";"}) ? at : kUnclear;
  }

  bool read_function(Index open) {
    const Index close = s.tokens[open].close, last = after_signature(close + 1);
    if (!last) return false;
    const auto has = [&](std::initializer_list<Text> words) {
      return s.has(d.begin, open, words) || s.has(close, d.definition, words);
    };
    const auto is_marked = [&](std::initializer_list<Text> names) {
      return has_attribute(s, d.begin, d.definition, names);
    };
    // These are in the object whether or not they are called. The last is a kernel.
    if (is_marked({"used", "__used__", "constructor", "__constructor__", "destructor",
                   "__destructor__"}) ||
        (is_marked({"global"}) && !d.is_template)) {
      return false;
    }
    const bool is_constexpr = has({"constexpr", "consteval"});
    if (d.parent < 0 && !is_constexpr && !d.is_template) {
      const bool is_inline = has({"inline", "__inline", "__inline__", "static"});
      const bool is_declaration = d.is_operator || has({"extern"}) || are_parameters(open);
      if (s[last] == "{" || has({"default"}) ? !is_inline : !is_declaration) return false;
    }
    d.kind = Kind::kFunction;
    d.end = s.next(last);
    d.parentheses = open;
    d.braces = s[last] == "{" ? last : kUnclear;
    d.is_plain =
        !is_constexpr && !has({"auto", "default", "delete"}) && !is_marked({"device", "global"});
    // The C library's, to which the compiler may make calls of its own.
    d.is_plain = d.is_plain && !is_marked({"gnu_inline", "__gnu_inline__"});
    name_parameters(d.parameters, open);

    const bool is_destructor = !d.path.last || s[d.path.last - 1] == "~";
    d.is_constructor =
        !is_destructor && s[d.path.last] == (d.path.owner ? s[d.path.owner] : class_name_);
    if (!is_destructor && !d.is_constructor) d.names = {d.path.last};
    if (d.is_operator && s[d.path.end + 1] == "0")
      d.names = {d.path.end + 2};  // A literal's suffix.
    return true;
  }

  const Source& s;
  Declaration& d;
  const Text class_name_;
};

}  // namespace trimmer
