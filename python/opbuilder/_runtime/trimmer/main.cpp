// Removes from preprocessed C++ what the source cannot reach in torch's headers.
//
// Usage: trimmer FILE
// It rewrites the file, and exits with 0. Any other status means that the file is unchanged.
#include <cstdio>

#include "reach.h"
#include "writer.h"

namespace trimmer {

// No assembler knows this instruction, so a body that was needed after all fails the compile.
constexpr Text kNoBody = "{__asm__ __volatile__(\"opbuilder_trimmed\");__builtin_unreachable();}";

// It becomes part of the function's symbol, so an object that needs the function shows it.
constexpr Text kTag = "__attribute__((abi_tag(\"opbuilder_trimmed\"))) ";

std::string trim(Source& source) {
  const Outline outline(source);
  const Reacher reacher(source, outline);
  Writer writer(source);
  for (size_t at = 0; at < outline.declarations.size(); ++at) {
    const Declaration& d = outline.declarations[at];
    const Form outer = d.parent < 0 ? Form::kWhole : reacher.form[d.parent];
    if (outer != Form::kWhole) continue;
    switch (reacher.form[at]) {
      case Form::kGone:
        writer.replace(d.begin, d.end, "");
        break;
      case Form::kForward:
        writer.replace(d.definition, d.end, ";");
        break;
      case Form::kSignature:
        if (d.braces || reacher.reach[d.parent] != kUsed) writer.insert(d.type, kTag);
        if (!d.braces) break;
        if (!source.has(d.type, d.parentheses, {"inline", "__inline"})) writer.insert(d.type, "inline ");
        writer.replace(d.definition, d.end, ";");
        break;
      case Form::kHollow:
        writer.replace(d.braces, d.end, kNoBody);
        break;
      case Form::kWhole:
        break;
    }
  }
  return writer.finish();
}

}  // namespace trimmer

int main(int count, char** arguments) {
  std::FILE* file = count == 3 ? std::fopen(arguments[1], "rb") : nullptr;
  if (!file || std::fseek(file, 0, SEEK_END) != 0) return 1;
  std::string text(std::ftell(file), '\0');
  std::rewind(file);
  if (std::fread(&text[0], 1, text.size(), file) != text.size()) return 1;
  text += '\n';
  trimmer::Source source(text);
  if (!source.is_balanced) return 1;
  const std::string trimmed = trimmer::trim(source);
  file = std::fopen(arguments[2], "wb");
  if (!file || std::fwrite(trimmed.data(), 1, trimmed.size(), file) != trimmed.size()) return 1;
  return std::fclose(file) != 0;
}
