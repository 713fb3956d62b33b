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
         {"alignas", "asm",    "auto",     "bool",     "char",      "class",    "concept",
          "const",   "double", "decltype", "enum",     "consteval", "explicit", "constexpr",
          "extern",  "float",  "friend",   "inline",   "int",       "long",     "mutable",
          "short",   "signed", "noexcept", "operator", "requires",  "sizeof",   "static",
          "struct",  "throw",  "template", "typedef",  "typename",  "union",    "unsigned",
          "using",   "void",   "virtual",  "volatile", "__asm",     "__asm__",  "__attribute__",
          "__typeof", "__typeof__", "__decltype", "__attribute", "__inline", "__inline__",
          "__extension__", "__restrict", "__restrict__", "_Complex", "return", "new", "delete", "__complex__"}) {
      word(keyword)->is_name = false;
    }
    tokens.reserve(text.size() / 4);
    for (const char* at = text.data(); at < text.data() + text.size();) at = scan(at);
    is_balanced = is_balanced && open_.empty();
    count = tokens.size();
    // Lookahead then needs no bounds check.
    tokens.insert(tokens.end(), 8, Token{word("}"), Index(text.size()), 0, kUser});
  }

  Word* word(Text spelling) {
    Word& found = words_[spelling];
    if (found.text.empty()) {
      found = {spelling, is_letter(spelling[0]), Index(words_.size() - 1)};
    }
    return &found;
  }

  size_t word_count() const { return words_.size(); }
  Index number(Index at) const { return tokens[at].word->number; }
  Text operator[](Index at) const { return tokens[at].word->text; }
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
  bool is_balanced = true;

 private:
  static bool is_letter(char c) { return std::isalpha(c & 0xff) || c == '_' || c == '$' || c < 0; }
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
    if (c == '/' && (at[1] == '/' || at[1] == '*')) return after(at + 2, at[1] == '/' ? "\n" : "*/");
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
      for (const Text longer : {"::", "->", "...", "<=>", "<<", "<=", ">=", "==", "!=", "&&", "||"}) {
        if (longer[0] == c && std::strncmp(at, longer.data(), longer.size()) == 0) {
          end = at + longer.size();
          break;
        }
      }
      spelling = Text(at, end - at);
    }
    if (c == '(' || c == '[' || c == '{') open_.push_back(tokens.size());
    if (c == ')' || c == ']' || c == '}') {
      is_balanced = is_balanced && !open_.empty();
      if (is_balanced) {
        tokens[open_.back()].close = tokens.size();
        open_.pop_back();
      }
    }
    tokens.push_back({word(spelling), Index(at - text.data()), 0, files_.back()});
    return end;
  }

  // A line marker reads: # LINE "FILE" FLAGS, where 1 enters a file and 2 returns from one.
  const char* directive(const char* at) {
    const char* end = after(at, "\n");
    const Text line(at, end - at);
    const size_t first = line.find('"'), last = line.rfind('"');
    if (at[1] != ' ' || !is_digit(at[2]) || first == last) {
      const bool has_names = contains(line, " omp ") || contains(line, "unroll") || contains(line, " weak ");
      for (; has_names && at < end; ++at) {
        if (!is_letter(*at)) continue;
        in_directives.push_back(word(Text(at, end_of_name(at) - at)));
        at = end_of_name(at);
      }
    } else if (line.substr(last, 3) == "\" 1") {
      files_.push_back(origin_of(line.substr(first + 1, last - first - 1), files_.back()));
    } else if (line.substr(last, 3) == "\" 2" && files_.size() > 1) {
      files_.pop_back();
    }
    const bool is_marker = at[0] == '#' && is_digit(at[2]) && first != last;
    if (is_marker && files_.back() == kLibrary && !contains(line.substr(last), "3")) {
      library_markers.push_back(end - 1 - text.data());
    }
    return end;
  }

  std::unordered_map<Text, Word> words_;
  std::vector<Index> open_;
  std::vector<Origin> files_{kUser};
};

}  // namespace trimmer
