"""opbuilder install and opbuilder wheel: pip resolves and installs, and we build and prove."""
