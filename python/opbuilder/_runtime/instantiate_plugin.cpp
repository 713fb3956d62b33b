// Gives GCC what Clang calls -fpch-instantiate-templates. Loaded only to write a precompiled
// header.
//
// GCC writes the header before it instantiates the templates that the header uses, so every source
// pays for all of torch's again. The end of the header is a valid point of instantiation too.
//
// GCC's plugin headers are rarely installed, so the few names are declared here. A GCC that lacks
// one refuses to load the plugin, and the header is then written without it.
#include <cstring>

union tree_node;
void instantiate_pending_templates(int retries);
const char* cxx_printable_name(tree_node* declaration, int verbosity);

static void on_declaration(void* declaration, void*) {
  const char* name = cxx_printable_name(static_cast<tree_node*>(declaration), 0);
  if (name != nullptr && std::strcmp(name, "_opbuilder_end_of_header") == 0) {
    instantiate_pending_templates(0);
  }
}

extern "C" {

extern const char** plugin_event_name;
void register_callback(const char* plugin, int event, void (*callback)(void*, void*), void* data);

int plugin_is_GPL_compatible;

// The first member of `info` is the plugin's name.
int plugin_init(const char** info, void*) {
  // Event numbers change between releases, but this one is always among the first few.
  for (int event = 0; event < 12; ++event) {
    if (std::strcmp(plugin_event_name[event], "PLUGIN_FINISH_DECL") == 0) {
      register_callback(info[0], event, on_declaration, nullptr);
      return 0;
    }
  }
  return 1;
}
}
