// Finds how much of each declaration the source needs.
//
// A declaration stays if a name in any text that stays may refer to it, so each lookup finds all
// that it would have found. Whether a function is *used* is only an estimate, which main.cpp makes
// safe: a body that was wrongly left out fails the compile.
#pragma once

#include "mentions.h"

namespace trimmer {

enum class Purpose { kHost, kDevice, kEdit };

class Reacher {
 public:
  Reacher(Source& source, const Outline& outline, Purpose purpose)
      : reach(outline.declarations.size(), kNone),
        form(reach.size(), Form::kGone),
        s(source),
        all_(outline.declarations),
        purpose_(purpose),
        lookup_(source, outline),
        marks_(source, lookup_),
        mentions_(source, outline, lookup_, marks_) {
    for (const Declaration& d : all_) {
      conditions_.push_back(ConditionReader(s, lookup_, d).result);
      if (purpose == Purpose::kDevice && s.tokens[d.begin].origin == kLibrary && d.parent < 0) {
        keeps_bodies_ = keeps_bodies_ || has_attribute(s, d.begin, d.end, {"global"});
      }
    }
    mentions_.mark_what_the_compiler_uses();
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      for (size_t at = 0; at < all_.size(); ++at) has_grown = update(at) || has_grown;
    }
  }

  std::vector<Reach> reach;
  std::vector<Form> form;

 private:
  bool update(size_t at) {
    if (reach[at] == kUsed) return false;
    const Declaration& d = all_[at];
    const Reach level = reach_of(d, conditions_[at]);
    const Form left = form_of(d, conditions_[at], level);
    if (level == reach[at] && left == form[at]) return false;
    reach[at] = level;
    form[at] = left;
    if ((d.kind == Kind::kClass || d.kind == Kind::kEnum) && d.path.last && !d.is_friend) {
      marks_[d.path.last].classes.add(lookup_.home(d), level);
    }
    const bool is_users = s.tokens[d.begin].origin == kUser;
    if (d.parent < 0 && (is_users || declares_type(d)))
      marks_.with_types.add(lookup_.home(d), level);
    if (d.kind != Kind::kUnread || is_users || s.has(d.begin, d.end, {"(", "{"})) {
      marks_.seen.add(lookup_.around(d), level);
    }
    if (left != Form::kGone) mentions_.mark(d, level, left);
    return true;
  }

  Reach reach_of(const Declaration& d, const Conditions& c) const {
    const Reach outer = d.parent < 0 ? kUsed : reach[d.parent];
    if (outer < kDeclared) return kNone;
    if (d.is_root) return kUsed;
    if (!d.must_stay && !is_cudas_constant(d) && !can_be_found(d, c)) return kNone;
    const bool is_likely =
        c.converted.empty() || !c.needed.empty() || marks_.count(c.converted, kUsed);
    if (outer == kUsed && is_likely && is_named(d, kUsed) && marks_.are_all(c.needed, kUsed) &&
        marks_.are_all(c.owner, kUsed) && marks_.are_all(c.expected, kUsed)) {
      return d.kind == Kind::kAssertion ? kDeclared : kUsed;
    }
    if (d.kind == Kind::kUsing) return is_named(d, kDeclared) ? kDeclared : kNamed;
    if (d.kind != Kind::kClass || d.must_stay || d.path.owner) return kDeclared;
    // An argument may be converted to it, with no mention of its name.
    const bool converts = lookup_.facts(d.path.last).converts;
    return converts || keeps_bodies_ || is_named(d, kDeclared) ? kDeclared : kNamed;
  }

  Form form_of(const Declaration& d, const Conditions& c, Reach level) const {
    if (level == kNone) return Form::kGone;
    if (level == kNamed && d.braces) return Form::kForward;
    if (level == kUsed) {
      if (purpose_ == Purpose::kEdit && can_move(d)) return Form::kMoved;
      return purpose_ == Purpose::kDevice && is_for_the_host(d) ? Form::kHollow : Form::kWhole;
    }
    if (!d.is_plain || (keeps_bodies_ && !is_for_the_host(d))) return Form::kWhole;
    if (d.parent >= 0 && !d.is_friend) {
      const bool is_idle = (is_virtual(d) || d.braces) && !d.names.empty() && !is_named(d, kUsed);
      if (reach[d.parent] != kUsed || is_idle) return Form::kSignature;
    }
    if (d.parent < 0 && !marks_.are_all(c.owner, kUsed)) return Form::kGone;
    return d.braces ? Form::kHollow : Form::kWhole;
  }

  bool can_be_found(const Declaration& d, const Conditions& c) const {
    // The quick answer for most.
    if (d.parent < 0 && !d.path.owner && d.names.size() == 1 && !marks_.has_come_up(d.names[0])) {
      return false;
    }
    return is_named(d, kNamed) && marks_.are_all(c.needed, kNamed) &&
           marks_.are_all(c.owner, kDeclared) &&
           (marks_.are_all(c.deduced, kNamed) ||
            marks_[d.names[0]].sought.has(Lookup::only(kWithArguments), kNamed));
  }

  // Whether text of this reach may refer to it.
  bool is_named(const Declaration& d, Reach level) const {
    const bool is_function = d.kind == Kind::kFunction, is_member = lookup_.is_member(d);
    Places places = lookup_.home(d);
    if (d.names.empty()) {
      if (is_function && d.is_operator && !lookup_.owner(d)) {
        return marks_.with_types.has(places, level) || marks_.seen.has(places, level);
      }
      const bool needs_object = d.is_constructor || (d.is_operator && s[d.path.end + 1] == "(");
      return level != kUsed || !needs_object || is_made(d);
    }
    // A virtual function has its place in the table, and its body may be written with the table.
    if (is_virtual(d) && (level != kUsed || (d.braces && is_made(d)))) return true;
    // What a pointer points to is not constructed or destroyed with it.
    if (d.kind == Kind::kField &&
        (d.end - 2 != d.path.last || !s.is(d.path.last - 1, {"*", "&"}))) {
      return true;
    }
    if (is_function && is_member && level == kUsed) places = calls(d);
    // An argument leads to a namespace only if a type is declared there.
    places[kByArgument] = (is_function || d.kind == Kind::kUsing) && !is_member &&
                          (d.is_friend || marks_.with_types.has(places, level));
    if (is_function && level == kUsed) return (marks_[d.names[0]].called & places).any();
    for (const Index name : d.names) {
      if (marks_[name].sought.has(places, level)) return true;
    }
    return false;
  }

  // A polymorphic class that is only ever pointed to has its objects made elsewhere.
  bool is_made(const Declaration& member) const {
    const Index owner = lookup_.owner(member);
    if (!owner || !lookup_.facts(owner).is_polymorphic) return true;
    const Declaration* outer = lookup_.outer(member);
    return (marks_[owner].made & (outer ? lookup_.home(*outer) : lookup_.places(owner, member)))
        .any();
  }

  // The calls that a member function can answer.
  Places calls(const Declaration& d) const {
    // A definition outside the class repeats neither `static` nor the default arguments.
    const Facts& known = lookup_.facts(d.names[0]);
    if (d.parent < 0 ? known.is_static : s.has(d.type, d.path.last, {"static"})) {
      return Lookup::only(kMember);  // It may be passed on, by its name alone.
    }
    const Index first = d.parentheses + 1, comma = find(s, first, {",", ")"});
    if (comma == first + (s[first] == "void")) return Lookup::only(kCalledBare);
    const bool has_default =
        (d.parent < 0 && known.has_default) || s.has(first, comma, {"=", "..."});
    return Lookup::only(kCalled).set(kCalledBare, !comma || has_default);
  }

  bool is_virtual(const Declaration& d) const {
    return d.kind == Kind::kFunction && lookup_.is_member(d) && !d.names.empty() &&
           lookup_.facts(d.names[0]).is_virtual;
  }

  bool declares_type(const Declaration& d) const {
    if (d.kind == Kind::kClass || d.kind == Kind::kEnum) return true;
    if (d.kind != Kind::kUnread && d.kind != Kind::kAlias) return false;
    for (Index at = d.begin; at < d.end; at = s.next(at)) {
      if (s.is(at, {"class", "struct", "union", "enum"}) && !s.is(at - 1, {"<", ","})) return true;
    }
    return false;
  }

  // These are __device__ in one of nvcc's passes, whose code then names them to the other.
  bool is_cudas_constant(const Declaration& d) const {
    if (d.kind != Kind::kVariable || d.parent >= 0 || d.is_template) return false;
    const Text library = lookup_.outermost(d);
    return library == "cuda" || library == "thrust" || library == "cub";
  }

  bool is_in_template(const Declaration& d) const {
    return s[d.begin] == "template" || (d.parent >= 0 && is_in_template(all_[d.parent]));
  }

  // One that would hardly be inlined, and that another file can define.
  bool can_move(const Declaration& d) const {
    if (!d.is_plain || !d.braces || d.end - d.definition < 30 || d.end >= s.first_own) return false;
    if (lookup_.outermost(d) != "pybind11" || d.is_friend) return false;
    if (d.parent < 0 && s.has(d.type, d.parentheses, {"static", "0"})) return false;
    if (has_attribute(s, d.begin, d.definition, {"always_inline"})) return false;
    return !is_in_template(d) && !s.has(d.begin, d.definition, {"virtual", "override"});
  }

  // A body matters to the GPU only if it leads to the instantiation of a kernel. One that is no
  // template cannot lead to the user's, and only ATen's headers have kernels of their own.
  bool is_for_the_host(const Declaration& d) const {
    if (!d.is_plain || !d.braces || is_in_template(d)) return false;
    const Text library = lookup_.outermost(d);
    return library == "pybind11" || library == "torch" || library == "c10";
  }

  const Source& s;
  const std::vector<Declaration>& all_;
  const Purpose purpose_;
  const Lookup lookup_;
  Marks marks_;
  Mentions mentions_;
  std::vector<Conditions> conditions_;
  // The GPU's pass would not notice if it missed a body that launches a library's kernel.
  bool keeps_bodies_ = false;
};

}  // namespace trimmer
