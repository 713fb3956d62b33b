// Copies the source, with some of its tokens left out or added to.
#pragma once

#include "tokens.h"

namespace trimmer {

class Writer {
 public:
  explicit Writer(const Source& source) : s(source) { text_.reserve(s.text.size()); }

  // Lines keep their numbers, for warnings and debuggers.
  void replace(Index begin, Index end, Text replacement) {
    const size_t last = s.tokens[end - 1].offset + 1;
    size_t at = s.tokens[begin].offset;
    // A pragma on a line before may belong to it.
    if (begin && s[begin - 1] != "0") {
      const size_t line_end = s.text.find('\n', s.tokens[begin - 1].offset);
      at = line_end < at ? line_end : at;
    }
    copy_to(at);
    text_ += replacement;
    while ((at = s.text.find('\n', at)) < last) {
      text_ += '\n';
      done_ = ++at;
      if (s.text[at] != '#') continue;
      at = s.text.find('\n', at);
      if (!belongs_to_what_follows(s.text.substr(done_, at - done_))) copy_to(at);
    }
    done_ = last;
  }

  void insert(Index before, Text more) {
    copy_to(s.tokens[before].offset);
    text_ += more;
  }

  // After a semicolon or a brace.
  void append(Index after, Text more) {
    copy_to(s.tokens[after].offset + 1);
    text_ += more;
  }

  std::string finish(size_t end) {
    copy_to(end);
    return std::move(text_);
  }

 private:
  // Any other pragma sets a state, which outlasts the text around it.
  static bool belongs_to_what_follows(Text line) {
    for (const Text word : {"unroll", "ivdep", " omp ", " loop", "_check_disable", "hd_warning"}) {
      if (line.substr(0, 7) == "#pragma" && contains(line, word)) return true;
    }
    return false;
  }

  // Torch's headers become system headers, or compilers would warn of the functions that are gone.
  void copy_to(size_t end) {
    for (; marker_ < s.library_markers.size() && s.library_markers[marker_] <= end; ++marker_) {
      text_.append(s.text.substr(done_, s.library_markers[marker_] - done_)).append(" 3");
      done_ = s.library_markers[marker_];
    }
    text_ += s.text.substr(done_, end - done_);
    done_ = end;
  }

  const Source& s;
  std::string text_;
  size_t done_ = 0, marker_ = 0;
};

}  // namespace trimmer
