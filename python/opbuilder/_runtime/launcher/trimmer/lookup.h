// Tells where a name may be found. It errs towards too many places, never too few.
#pragma once

#include <bitset>
#include <memory>

#include "outline.h"

namespace trimmer {

// A set of namespaces, and of the other ways to find a declaration.
using Places = std::bitset<512>;

enum Way {
  kMember,         // In any class.
  kCalled,         // As a member function, with arguments.
  kCalledBare,     // As a member function, with none.
  kByArgument,     // In the namespace of any argument.
  kWithArguments,  // Followed by <.
  kFirstNamespace,
};

// What the libraries declare under one name.
struct Facts {
  Places classes, aliases, functions, values;
  Places usings, targets;  // Where a using-declaration brings it to, and from.
  bool is_enumerator = false;
  bool is_virtual = false, is_static = false, is_polymorphic = false;
  bool has_default = false;  // For the first parameter of a member function.
  bool converts = false;     // A class with a constructor that can be called implicitly.
  Places as_namespace;
};

class Lookup {
 public:
  Lookup(const Source& source, const Outline& outline)
      : s(source), all_(outline.declarations), facts_(source.word_count()) {
    read_namespaces(outline.namespaces);
    for (const Declaration& d : all_) learn(d);
  }

  Facts& facts(Index at) const {
    std::unique_ptr<Facts>& found = facts_[s.number(at)];
    if (!found) found = std::make_unique<Facts>();
    return *found;
  }

  bool is_declared(const Word& word) const {
    return word.number < facts_.size() && facts_[word.number];
  }

  static Places only(size_t way) { return Places().set(way); }
  static Places namespaces() { return ~Places() << kFirstNamespace; }
  static Places anywhere() { return ~only(kWithArguments); }

  bool is_member(const Declaration& d) const {
    return !d.is_friend && (d.parent >= 0 || (d.path.owner && !is_namespace(d.path.owner)));
  }

  // Where a declaration is found.
  Places home(const Declaration& d) const {
    if (is_member(d)) return only(kMember);
    if (!d.path.owner) return place(d.space);
    if (d.is_friend) return anywhere();
    return Places(facts(d.path.owner).as_namespace).set(kMember, facts(d.path.owner).classes.any());
  }

  // Where the name at this token, which is part of this declaration, may be found.
  Places places(Index at, const Declaration& d) const {
    if (at < 3) return anywhere();
    if (s[at - 1] == "0" && s[at - 2] == "operator") return namespaces();
    const bool is_scope = s[at + 1] == "::", is_users = s.tokens[at].origin == kUser;
    Places member = only(kMember);
    const Index open = s[at + 1] == "<" ? after_angles(s, at + 1) : at + 1;
    // Template arguments that are unclear may hold a comparison.
    const bool is_call = open ? s[open] == "(" : s.text[s.tokens[at + 1].offset - 1] != ' ';
    if (is_call) {
      const bool is_known = open && s[s.next(open) - 2] != "...";
      member[kCalled] = !is_known || s[open + 1] != ")";
      member[kCalledBare] = !is_known || s[open + 1] == ")";
    }
    const Index before = at - 1 - (s[at - 1] == "template");
    if (s[before] == "::") return qualified(before - 1, member, is_users);
    if (s[before] == "." && !is_scope) return member;
    // After anything but a name, an arrow may lead to a return type.
    if (s[before] == "->" && s.is_name(before - 1) && !is_scope) return member;
    if (s[before] != "->") {
      if (!is_scope && lists(s, d.parameters, at)) return {};
      for (const Declaration* scope = &d; scope; scope = outer(*scope)) {
        if (lists(s, scope->template_parameters, at)) return {};
        if (scope == &d || is_scope || !lists(s, scope->members, at)) continue;
        for (const Index other : scope->members) {
          if (s[other] == s[at] && s.is(other + 1, {"(", "<"})) return member;
        }
        return only(kMember);
      }
    }
    Places found = around(d);
    const Facts& known = facts(at);
    const bool is_type =
        (found & (known.classes | known.aliases)).any() && (found & known.functions).none();
    found[kByArgument] = is_users ? s.is(at + 1, {"(", "<"}) : is_call && !is_type;
    const bool is_outside = d.kind == Kind::kFunction && d.parent < 0 && !d.path.owner;
    return is_outside && s[before] != "->" ? found : found | member;
  }

  // With wherever a using-declaration in one of these places may lead.
  Places through_usings(Index at, const Places& found) const {
    return (found & facts(at).usings).any() ? found | facts(at).targets : found;
  }

  // Where the class that this token names is declared. Nowhere, if it may name anything else.
  Places class_at(Index at, const Declaration& d) const {
    const Facts& known = facts(at);
    const Places found = through_usings(at, places(at, d));
    if ((found & (known.aliases | known.values)).any()) return {};
    if (known.is_enumerator && found[kMember] && s[at - 1] == "::") return {};
    return found & known.classes;
  }

  // What is found in the namespaces of this name.
  const Places& named(Text name) const { return named_[name]; }
  Text outermost(const Declaration& d) const { return outermost_[d.space]; }

  // The namespaces that an unqualified name in this declaration sees.
  Places around(const Declaration& d) const {
    const auto more = also_seen_.find(&d);
    return more == also_seen_.end() ? views_[d.space] : views_[d.space] | more->second;
  }

  // The name of the class that it lies in, or the qualifier of its own.
  Index owner(const Declaration& d) const {
    return d.parent < 0 ? d.path.owner : all_[d.parent].path.last;
  }

  const Declaration* outer(const Declaration& d) const {
    return d.parent < 0 ? nullptr : &all_[d.parent];
  }

 private:
  static Places place(Index space) {
    return only(kFirstNamespace + space % (Places().size() - kFirstNamespace));
  }

  bool is_namespace(Index at) const { return s[at + 1] != "<" && facts(at).as_namespace.any(); }

  Places qualified(Index scope, Places member, bool is_users) const {
    if (s[scope] != ">" && !s.is_name(scope))
      return s[scope] == ")" ? member | views_[0] : views_[0];
    // With a space between them, the name may be a type's, and the :: the global namespace.
    const bool is_joined = s.tokens[scope].offset + s[scope].size() == s.tokens[scope + 1].offset;
    const Facts& known = facts(scope);
    Places found = known.as_namespace;
    const bool may_be_class = is_users || (known.classes | known.aliases).any();
    if (found.none() || may_be_class) found |= member;
    return is_joined ? found : found | views_[0];
  }

  void read_namespaces(const std::vector<Namespace>& spaces) {
    std::vector<Places> within(spaces.size());
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (Index at = 0; at < spaces.size(); ++at) {
        Places found = spaces[at].is_inline ? within[spaces[at].parent] : place(at);
        for (const Text name : spaces[at].uses) found |= named_[name];
        has_grown = has_grown || found != within[at];
        named_[spaces[at].name] |= within[at] = found;
      }
    }
    for (Index at = 0; at < spaces.size(); ++at) {
      views_.push_back(at ? within[at] | views_[spaces[at].parent] : within[at]);
      outermost_.push_back(spaces[at].parent ? outermost_[spaces[at].parent] : spaces[at].name);
    }
    for (Index at = 1; at < s.count; ++at) {
      const bool opens = s.is_name(at) && s.is(at + 1, {"{", "=", "::", "__attribute__", "["});
      if (!opens || !s.is(at - 1, {"namespace", "::", "inline"})) continue;
      const auto found = named_.find(s[at]);
      if (found != named_.end()) facts(at).as_namespace = found->second;
    }
  }

  void learn(const Declaration& d) {
    const Index end = d.kind == Kind::kClass && d.braces ? d.braces : d.end;
    if (also_seen_.count(outer(d))) also_seen_[&d] = Places(also_seen_[outer(d)]);
    const Index name_end = d.kind == Kind::kUnread ? end : d.path.owner ? d.path.end : d.begin;
    for (Index at = d.begin; at < name_end; at = s.next(at)) {
      if (s[at + 1] == "::" && is_namespace(at)) also_seen_[&d] |= facts(at).as_namespace;
    }
    for (Index at = d.begin + 2; at < end; ++at) {
      if (s[at] != "namespace") continue;
      const bool is_alias = s[at + 2] == "=";
      const Places target = facts(read_path(s, at + (is_alias ? 3 : 1)).last).as_namespace;
      (is_alias ? facts(at + 1).as_namespace : also_seen_[&d]) |= target;
    }
    if (d.kind == Kind::kUnread && s.tokens[d.begin].origin != kUser) learn_from_unread(d);

    for (const Index name : d.names) {
      Facts& known = facts(name);
      const bool is_type = d.kind == Kind::kClass || (d.kind == Kind::kEnum && name == d.path.last);
      if (is_type && !d.is_friend) known.classes |= home(d);
      if (d.kind == Kind::kVariable || (d.kind == Kind::kEnum && !is_type)) known.values |= home(d);
      known.is_enumerator |= d.kind == Kind::kEnum && !is_type;
      if (d.kind == Kind::kAlias) known.aliases |= home(d);
      if (d.kind == Kind::kUsing) known.usings |= home(d);
      if (d.kind == Kind::kUsing) known.targets |= places(name, d);
      if (d.kind == Kind::kFunction) known.functions |= home(d);
    }
    for (const Index name : d.parameters) {
      if (d.kind == Kind::kEnum) facts(name).is_enumerator = true;
    }
    if (d.kind == Kind::kFunction && d.parent >= 0) learn_from_method(d);
  }

  void learn_from_method(const Declaration& d) {
    facts(all_[d.parent].path.last).is_polymorphic |=
        s.has(d.begin, d.definition, {"virtual", "override"});
    if (!d.path.last) return;
    const Index first = d.parentheses + 1, close = s.tokens[d.parentheses].close;
    const Index comma = find(s, first, {",", ")"});
    Facts& known = facts(d.path.last);
    known.is_virtual |= s.has(d.begin, d.path.last, {"virtual"});
    known.is_static |= s.has(d.type, d.path.last, {"static"});
    known.has_default |= s.has(first, comma, {"="});
    if (d.is_constructor && first < close && s[d.path.last - 1] != "explicit") {
      const Path type = plain_type(s, first, comma);
      const bool is_copy = type.last && s[type.last] == s[d.path.last] && !type.arguments;
      const bool takes_one =
          !comma || comma == close || s.has(comma, find(s, comma + 1, {",", ")"}), {"=", "..."});
      known.converts |= takes_one && !is_copy;
    }
  }

  // It may declare a type of any name, and give a class the constructors of its base.
  void learn_from_unread(const Declaration& d) {
    const bool is_alias = s.has(d.begin, d.begin + 2, {"typedef", "using"});
    for (Index at = d.begin; at < d.end; at = s[at] == "{" ? s.next(at) : at + 1) {
      const bool is_key = s.is(at, {"class", "struct", "union", "enum"});
      const Index name = is_key ? after_attributes(s, at + 1) : at;
      if (s.is_name(name) && (is_key ? !lists(s, d.template_parameters, name)
                                     : is_alias && s.is(at + 1, {"(", ")", ";"}))) {
        facts(name).aliases |= home(d);
      }
    }
    if (d.parent < 0 || s[d.begin] == "friend" || s[d.begin] == "static_assert") return;
    const Index name = all_[d.parent].path.last;
    const bool inherits = s[d.begin] == "using" && !s.has(d.begin, d.end, {"operator"}) &&
                          (s.tokens[d.end - 2].word->is_type || s[d.end - 2] == s[d.end - 4]);
    for (Index at = d.begin; at < d.end; at = s.next(at)) {
      facts(name).converts |= inherits || (s[at] == s[name] && s[at + 1] == "(");
    }
  }

  const Source& s;
  const std::vector<Declaration>& all_;
  mutable std::vector<std::unique_ptr<Facts>> facts_;
  std::vector<Places> views_;  // What each namespace sees.
  // By the namespaces in its name, as in `struct a::X`, or by a using-directive in its body.
  std::unordered_map<const Declaration*, Places> also_seen_;
  std::vector<Text> outermost_;  // The name of the namespace at the top, for each.
  mutable std::unordered_map<Text, Places> named_;
};

}  // namespace trimmer
