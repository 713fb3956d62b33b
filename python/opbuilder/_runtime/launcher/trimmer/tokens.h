// Splits preprocessed C++ into tokens, and tells which of them come from torch's headers.
#pragma once

#include <unistd.h>

#include <cctype>
#include <cstring>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace trimmer {

using Text = std::string_view;
using Index = unsigned;

inline bool contains(Text text, Text part) { return text.find(part) != Text::npos; }

// One spelling, however often it occurs.
struct Word {
  Text text;
  bool is_name = false;  // An identifier that is no keyword.
  Index number = 0;
  bool is_type = false;  // In some scope, as far as the source has been read.
};

enum Origin : unsigned {
  kUser,
  kLibrary,      // Torch, pybind11, the standard library, and whatever those include.
  kCudaRuntime,  // Nvcc includes it unasked, and the code that nvcc generates may use any of it.
};

struct Token {
  Word* word;
  Index offset;
  Index close : 30;  // Of an opening bracket, the token that closes it.
  Origin origin : 2;
};

// Of a line marker, in which Clang writes bytes beyond ASCII in octal.
inline std::string unescaped(Text path) {
  std::string plain;
  for (size_t at = 0; at < path.size(); ++at) {
    const bool is_escape = path[at] == '\\' && ++at < path.size();
    const bool is_octal = is_escape && path[at] >= '0' && path[at] <= '3' && at + 2 < path.size();
    plain += is_octal ? char(std::stoi(std::string(path.substr(at, 3)), nullptr, 8)) : path[at];
    at += 2 * is_octal;
  }
  return plain;
}

inline Origin origin_of(Text path, Origin includer) {
  if (includer != kUser) return includer;
  for (const char* folder : {"/ATen/", "/c10/", "/torch/"}) {
    for (size_t at = path.find(folder); at != Text::npos; at = path.find(folder, at + 1)) {
      const std::string proof = std::string(path.substr(0, at)) + "/c10/macros/Macros.h";
      if (access(proof.c_str(), F_OK) == 0) return kLibrary;
    }
  }
  if (contains(path, "/include/c++/") || contains(path, "/include/pybind11/")) return kLibrary;
  return contains(path, "/cuda_runtime.h") ? kCudaRuntime : kUser;
}

class Source {
 public:
  // The text must end with a newline and a zero.
  explicit Source(Text source) : text(source) {
    for (const char* keyword :
         {"alignas",       "asm",        "auto",         "bool",        "char",     "class",
          "concept",       "const",      "double",       "decltype",    "enum",     "consteval",
          "explicit",      "constexpr",  "extern",       "float",       "friend",   "inline",
          "int",           "long",       "mutable",      "short",       "signed",   "noexcept",
          "operator",      "requires",   "sizeof",       "static",      "struct",   "throw",
          "template",      "typedef",    "typename",     "union",       "unsigned", "using",
          "void",          "virtual",    "volatile",     "__asm",       "__asm__",  "__attribute__",
          "__typeof",      "__typeof__", "__decltype",   "__attribute", "__inline", "__inline__",
          "__extension__", "__restrict", "__restrict__", "_Complex",    "return",   "new",
          "delete",        "__complex__"}) {
      word(keyword)->is_name = false;
    }
    tokens.reserve(text.size() / 4);
    for (const char* at = text.data(); at < text.data() + text.size();) at = scan(at);
    if (!open_.empty()) obstacle = "brackets that do not match";
    count = tokens.size();
    // Lookahead then needs no bounds check.
    tokens.insert(tokens.end(), 8, Token{word("}"), Index(text.size()), 0, kUser});
  }

  Word* word(Text spelling) {
    Word& found = spelling.size() == 1 ? signs_[spelling[0] & 255] : words_[spelling];
    if (found.text.empty()) {
      found = {spelling, is_letter(spelling[0]), word_count_++};
    }
    return &found;
  }

  size_t word_count() const { return word_count_; }
  Index number(Index at) const { return tokens[at].word->number; }
  // Before the first token, as after the last, there is nothing that a declaration could hold.
  Text operator[](Index at) const { return at < tokens.size() ? tokens[at].word->text : "}"; }
  bool is_name(Index at) const { return tokens[at].word->is_name; }
  // The token after this one, or after the brackets that it opens.
  Index next(Index at) const { return (tokens[at].close ? tokens[at].close : at) + 1; }

  bool is(Index at, std::initializer_list<Text> choices) const {
    for (const Text choice : choices) {
      if ((*this)[at] == choice) return true;
    }
    return false;
  }

  bool has(Index begin, Index end, std::initializer_list<Text> choices) const {
    while (begin < end && !is(begin, choices)) ++begin;
    return begin < end;
  }

  const Text text;
  std::vector<Token> tokens;
  Index count = 0;
  std::vector<Word*> in_directives;
  std::vector<Index> library_markers;  // The end of each that does not say "system header".
  // The first token that is neither a library's nor in a system header, unless it is in brackets.
  Index first_own = 0;
  // What keeps it from being trimmed, if anything.
  std::string obstacle;

 private:
  static bool is_letter(char c) {
    return ((c | 32) >= 'a' && (c | 32) <= 'z') || c == '_' || c == '$' || (c & 128);
  }
  static bool is_digit(char c) { return c >= '0' && c <= '9'; }

  static const char* end_of_name(const char* at) {
    while (is_letter(*at) || is_digit(*at)) ++at;
    return at;
  }

  // A suffix of a library's or the user's, as in 10ms, is left to be a name.
  static const char* end_of_number(const char* at) {
    const bool is_hex = at[0] == '0' && (at[1] == 'x' || at[1] == 'X');
    at += is_hex ? 2 : 0;
    at += std::strspn(at, is_hex ? "0123456789abcdefABCDEF.'" : "0123456789.'");
    const char* end = at + std::strspn(at, "0123456789bBeEpPuUlLfFzZ'");
    return is_letter(*end) ? at : end;
  }

  static const char* end_of_quoted(const char* at) {
    const char quote = *at++;
    while (*at != quote && *at != '\n') at += *at == '\\' ? 2 : 1;
    return at + 1;
  }

  const char* after(const char* at, Text ending) const {
    const size_t found = text.find(ending, at - text.data());
    return text.data() + (found == Text::npos ? text.size() : found + ending.size());
  }

  const char* scan(const char* at) {
    const char c = *at;
    if (c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f' || c == '\v') return at + 1;
    if (c == '#') return directive(at);
    if (c == '/' && (at[1] == '/' || at[1] == '*'))
      return after(at + 2, at[1] == '/' ? "\n" : "*/");
    const char* end = at + 1;
    Text spelling = "0";  // For every literal.
    if (is_letter(c)) {
      end = end_of_name(at);
      if (*end == '"' && end[-1] == 'R') {
        end = after(end, ")" + std::string(end + 1, after(end, "(") - 1) + "\"");
      } else {
        spelling = Text(at, end - at);
      }
    } else if (c == '"' || c == '\'') {
      end = end_of_quoted(at);
    } else if (is_digit(c) || (c == '.' && is_digit(at[1]))) {
      end = end_of_number(at);
    } else {
      // Not >>, which may close two lists of template arguments.
      for (const Text longer :
           {"::", "->", "...", "<=>", "<<", "<=", ">=", "==", "!=", "&&", "||"}) {
        if (longer[0] == c && std::strncmp(at, longer.data(), longer.size()) == 0) {
          end = at + longer.size();
          break;
        }
      }
      spelling = Text(at, end - at);
    }
    if (files_.back() == kUser) {
      if (!in_system_header_ && !has_own_ && open_.empty()) first_own = tokens.size();
      has_own_ = has_own_ || !in_system_header_;
      // The preprocessor moves text within its line.
      if (spelling == "source_location" || spelling == "__builtin_COLUMN") obstacle = spelling;
    }
    if (c == '(' || c == '[' || c == '{') open_.push_back(tokens.size());
    if (c == ')' || c == ']' || c == '}') {
      if (open_.empty()) {
        obstacle = "brackets that do not match";
      } else {
        tokens[open_.back()].close = tokens.size();
        open_.pop_back();
      }
    }
    tokens.push_back({word(spelling), Index(at - text.data()), 0, files_.back()});
    return end;
  }

  const char* directive(const char* at) {
    const char* end = after(at, "\n");
    const Text line(at, end - at);
    if (at[1] == ' ' && is_digit(at[2]) && contains(line, "\"")) {
      read_marker(line);
      return end;
    }
    // A precompiled header would not hand on the state that it sets.
    has_own_ = has_own_ || (files_.back() == kUser && !in_system_header_);
    // These change macros in one way when GCC only preprocesses, and in another when it compiles.
    if (files_.back() == kUser && !in_system_header_ &&
        (contains(line, "GCC target") || contains(line, "GCC optimize"))) {
      obstacle = line.substr(0, line.size() - 1);
    }
    for (const Text kind : {" omp ", "unroll", " weak "}) {
      for (const char* name = at; contains(line, kind) && name < end; ++name) {
        if (!is_letter(*name)) continue;
        in_directives.push_back(word(Text(name, end_of_name(name) - name)));
        name = end_of_name(name);
      }
    }
    return end;
  }

  // It reads: # LINE "FILE" FLAGS, where 1 enters a file, 2 returns, and 3 is for a system header.
  void read_marker(Text line) {
    const size_t first = line.find('"') + 1, last = line.rfind('"');
    const Text flags = line.substr(last);
    if (contains(flags, "1")) {
      files_.push_back(origin_of(unescaped(line.substr(first, last - first)), files_.back()));
      systems_.push_back(contains(flags, "3"));
    } else if (contains(flags, "2") && files_.size() > 1) {
      files_.pop_back();
      systems_.pop_back();
    }
    in_system_header_ = systems_.back();
    if (files_.back() == kLibrary && !contains(flags, "3")) {
      library_markers.push_back(&line.back() - text.data());
    }
  }

  std::unordered_map<Text, Word> words_;
  Word signs_[256];
  Index word_count_ = 0;
  std::vector<Index> open_;
  // For each file that is open.
  std::vector<Origin> files_{kUser};
  std::vector<char> systems_{false};
  bool in_system_header_ = false, has_own_ = false;
};

}  // namespace trimmer
