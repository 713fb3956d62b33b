// Removes from preprocessed C++ what the source cannot reach in torch's headers.
//
// Usage: trimmer INPUT OUTPUT [--device | --edit FILE]
//
// --device  The input is for nvcc's pass that makes code for the GPU alone.
// --edit    The larger functions of pybind11 move to FILE, which is not written if there are none.
//           A pragma marks the end of the headers that the source opens with.
#include <cstdio>

#include "reach.h"
#include "writer.h"

namespace trimmer {

// No assembler knows this instruction, so a body that was needed after all fails the compile.
constexpr Text kNoBody = "{__asm__ __volatile__(\"opbuilder_trimmed\");__builtin_unreachable();}";
// It becomes part of a function's symbol, so an object that needs the function shows it.
constexpr Text kTag = "__attribute__((abi_tag(\"opbuilder_trimmed\"))) ";

void leave_signature(const Source& s, const Declaration& d, Writer& writer) {
  // Or a virtual function would now decide which file holds its class's table.
  if (!s.has(d.type, d.parentheses, {"inline", "__inline"})) writer.insert(d.type, "inline ");
  writer.replace(d.definition, d.end, ";");
}

std::string trimmed(const Source& s, const Outline& outline, const Reacher& reacher, bool is_edit) {
  Writer writer(s);
  for (size_t at = 0; at < outline.declarations.size(); ++at) {
    const Declaration& d = outline.declarations[at];
    if (is_edit && s.first_own && d.begin >= s.first_own) {
      writer.append(s.first_own - 1, "\n#pragma opbuilder\n");
      is_edit = false;
    }
    if (d.parent >= 0 && reacher.form[d.parent] != Form::kWhole) continue;
    switch (reacher.form[at]) {
      case Form::kGone:
        writer.replace(d.begin, d.end, "");
        break;
      case Form::kForward:
        writer.replace(d.definition, d.end, ";");
        break;
      case Form::kSignature:
        if (d.braces || reacher.reach[d.parent] != kUsed) writer.insert(d.type, kTag);
        if (d.braces) leave_signature(s, d, writer);
        break;
      case Form::kHollow:
        writer.replace(d.braces, d.end, kNoBody);
        break;
      case Form::kMoved:
        if (d.path.owner) writer.replace(d.begin, d.end, "");
        if (!d.path.owner) leave_signature(s, d, writer);
        break;
      case Form::kWhole:
        break;
    }
  }
  return writer.finish(s.text.size());
}

// The headers that the source opens with, in which each function that has moved is marked as used.
std::string moved(const Source& s, const Outline& outline, const Reacher& reacher) {
  Writer writer(s);
  bool has_any = false;
  for (size_t at = 0; at < outline.declarations.size(); ++at) {
    if (reacher.form[at] != Form::kMoved) continue;
    writer.insert(outline.declarations[at].type, "__attribute__((used)) ");
    has_any = true;
  }
  return has_any ? writer.finish(s.tokens[s.first_own - 1].offset + 1) + "\n" : "";
}

bool read(const char* path, std::string& text) {
  std::FILE* file = std::fopen(path, "rb");
  if (!file || std::fseek(file, 0, SEEK_END) != 0) return false;
  text.assign(std::ftell(file) + 1, '\n');
  std::rewind(file);
  return std::fread(text.data(), 1, text.size(), file) == text.size() - 1 && std::fclose(file) == 0;
}

bool write(const char* path, const std::string& text) {
  std::FILE* file = std::fopen(path, "wb");
  return file && std::fwrite(text.data(), 1, text.size(), file) == text.size() &&
         std::fclose(file) == 0;
}

}  // namespace trimmer

int main(int count, char** arguments) {
  using namespace trimmer;
  std::string text;
  if (count < 3 || !read(arguments[1], text)) return 2;
  Source source(text);
  if (!source.obstacle.empty()) {
    std::fprintf(stderr, "error: the source has %s\n", source.obstacle.c_str());
    return 1;
  }
  const Outline outline(source);
  const Purpose purpose = count == 3   ? Purpose::kHost
                          : count == 4 ? Purpose::kDevice
                                       : Purpose::kEdit;
  const Reacher reacher(source, outline, purpose);
  const std::string pybind = moved(source, outline, reacher);
  const bool is_written =
      write(arguments[2], trimmed(source, outline, reacher, purpose == Purpose::kEdit)) &&
      (pybind.empty() || write(arguments[4], pybind));
  _exit(is_written ? 0 : 2);  // Freeing the declarations one by one would take longer.
}
