// What the text that stays has asked for so far, by name.
#pragma once

#include "conditions.h"

namespace trimmer {

enum Reach : unsigned char {
  kNone,
  kNamed,     // Only pointers to it occur, so a class needs no definition.
  kDeclared,  // Lookup may find it, but no code is made from it.
  kUsed,
};

// A set of places for each reach, which includes those of the higher ones.
class Levels {
 public:
  void add(const Places& places, Reach level) {
    for (int lower = kNamed; lower <= level; ++lower) places_[lower - 1] |= places;
  }
  bool has(const Places& places, Reach level) const { return (places_[level - 1] & places).any(); }

 private:
  Places places_[kUsed];
};

class Marks {
 public:
  struct Name {
    Levels sought;   // Where it is looked for.
    Levels classes;  // Where a class of this name has been reached.
    Places called;   // Where used code looks for it as a function.
    Places made;     // Where used code looks for it as a class that is not behind a pointer.
  };

  Marks(const Source& source, const Lookup& lookup)
      : s(source), lookup_(lookup), names_(source.word_count()) {}

  Name& operator[](Index at) const { return of(*s.tokens[at].word); }
  bool has_come_up(Index at) const { return names_[s.number(at)] != nullptr; }

  void seek(const Word& word, const Places& places, Reach level, bool may_be_function = true) {
    if (!lookup_.is_declared(word)) return;
    of(word).sought.add(places, level);
    if (level == kUsed && may_be_function) of(word).called |= places;
  }

  // How many of these classes have been reached.
  size_t count(const std::vector<Class>& classes, Reach level) const {
    size_t found = 0;
    for (const Class& c : classes) found += (*this)[c.name].classes.has(c.places, level);
    return found;
  }

  bool are_all(const std::vector<Class>& classes, Reach level) const {
    return count(classes, level) == classes.size();
  }

  // The namespaces that an argument may lead to, and those that some code sees.
  Levels with_types, seen;

 private:
  Name& of(const Word& word) const {
    std::unique_ptr<Name>& found = names_[word.number];
    if (!found) found = std::make_unique<Name>();
    return *found;
  }

  const Source& s;
  const Lookup& lookup_;
  mutable std::vector<std::unique_ptr<Name>> names_;
};

}  // namespace trimmer
